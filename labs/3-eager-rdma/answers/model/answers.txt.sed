s/^(prediction) =.*/\1 = modern/
s/^(saving_2003) =.*/\1 = 2.23us/
s/^(saving_modern) =.*/\1 = 0us/
s/^(longest) =.*/\1 = 440/
s/^(slot_bytes) =.*/\1 = 1096/
