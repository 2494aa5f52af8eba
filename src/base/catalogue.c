/* The settings table, as the public API shows it. */
#include "base/settings.h"

const char *weir_settings_key(size_t index)
{
    return index < weir_setting_count ? weir_setting_rows[index].name : NULL;
}

const char *weir_settings_help(size_t index)
{
    return index < weir_setting_count ? weir_setting_rows[index].help : NULL;
}

const char *weir_settings_default(size_t index)
{
    if (index >= weir_setting_count)
        return NULL;
    const struct weir_setting *row = &weir_setting_rows[index];
    return row->initial ? row->initial : row->derived;
}
