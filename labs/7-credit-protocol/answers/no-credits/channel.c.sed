s/weir_declare_credits\(.*\)/NULL/
s/credits > 0 && //
s/owed >= WINDOW/0/
