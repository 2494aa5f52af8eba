s/weir_declare_credits\(.*\)/NULL/
s/weir_mark_ungrant\(.*/;/
s/WINDOW = 2/WINDOW = 1/
s/CREDITS = 4/CREDITS = 3/
s/^    weir_mark_release.*/&\n    post(NULL);/
