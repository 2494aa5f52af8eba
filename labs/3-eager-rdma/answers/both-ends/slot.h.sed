s/^struct slot \{/&\n    uint64_t head;/
s/slot->proof = .*/slot->head = slot->proof = lap;/
s/return slot->proof == .*/return slot->head == lap \&\& slot->proof == lap;/
