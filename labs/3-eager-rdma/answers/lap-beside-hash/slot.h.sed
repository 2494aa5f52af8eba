s/^    uint64_t proof;/    uint32_t lap;\n&/
s/ \+ lap;/;/
s/^    slot->proof = .*/&\n    slot->lap = lap;/
s/return slot->proof ==/return slot->lap == lap \&\& slot->proof ==/
