/* Prints the library's options as the Markdown table in docs/options.md. */
#include <h5reader.h>

#include <stdio.h>
#include <string.h>

/* Choices come as "a|b", and a bar would end the cell. */
static void print_type(const char *type) {
    if (strchr(type, '|') == NULL) {
        fputs(type, stdout);
        return;
    }
    putchar('`');
    for (; *type != '\0'; type++) {
        if (*type == '|') {
            fputs("`, `", stdout);
        } else {
            putchar(*type);
        }
    }
    putchar('`');
}

int main(void) {
    puts("| Option | Values | Default | Meaning |\n|---|---|---|---|");
    const h5reader_option_info *option = NULL;
    for (size_t i = 0; (option = h5reader_option_at(i)) != NULL; i++) {
        const char *quote = option->default_value[0] != '\0' ? "`" : "";
        printf("| `%s` | ", option->name);
        print_type(option->type);
        printf(" | %s%s%s | %s |\n", quote, option->default_value, quote, option->help);
    }
    return 0;
}
