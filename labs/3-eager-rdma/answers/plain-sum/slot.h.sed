s/hash = \(hash .*/hash += slot->payload[i];/
