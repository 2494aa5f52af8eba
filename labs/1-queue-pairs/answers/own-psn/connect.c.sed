s/rq_psn = peer->psn/rq_psn = link->own.psn/
