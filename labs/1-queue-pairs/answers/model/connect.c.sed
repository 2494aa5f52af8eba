s/\.qp_access_flags = 0/.qp_access_flags = IBV_ACCESS_REMOTE_READ/

/^static void to_rtr/,/^}/ {
/The rest is yours/c\
        .rq_psn = peer->psn,\
        .path_mtu = link->mtu,\
        .max_dest_rd_atomic = 1,\
        .min_rnr_timer = 12,\
        .ah_attr = {.dlid = peer->lid, .port_num = PORT},
/modify\(/c\
    if (peer->lid == 0) {\
        attr.ah_attr.is_global = 1;\
        attr.ah_attr.grh.dgid = peer->gid;\
        attr.ah_attr.grh.sgid_index = link->gid_index;\
        attr.ah_attr.grh.hop_limit = 1;\
    }\
    modify(link, &attr,\
           IBV_QP_STATE | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_PATH_MTU | IBV_QP_AV |\
               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
}

/^static void to_rts/,/^}/ {
/The rest is yours/c\
        .sq_psn = link->own.psn,\
        .timeout = 14,\
        .retry_cnt = 7,\
        .rnr_retry = 7,\
        .max_rd_atomic = 1,
/modify\(/c\
    modify(link, &attr,\
           IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |\
               IBV_QP_MAX_QP_RD_ATOMIC);
}

/^    post_greeting_receive/a\
    char ready = 1;\
    link_tell(link, &ready, 1);\
    link_hear(link, &ready, 1);
