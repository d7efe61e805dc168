# Prints the completions for zsh.

function quote(text) {
    return "'" replace(text, "'", "'\\''") "'"
}

function escape(text) {
    return replace(replace(replace(replace(text, "\\", "\\\\"), "[", "\\["), "]", "\\]"), ":", "\\:")
}

function action(placeholder) {
    return kind(placeholder) == "file" ? "_files" : kind(placeholder) == "dir" ? "_files -/" : " "
}

# `joint` tells _arguments how a value follows this spelling.
function print_option(command, n, spelling, joint,    spec) {
    spec = (meaning[command, n] ~ /repeated/ ? "*" : "") spelling (value[command, n] != "" ? joint : "")
    spec = spec "[" escape(meaning[command, n]) "]"
    if (value[command, n] != "")
        spec = spec ":" escape(value[command, n]) ":" action(value[command, n])
    print "        " quote(spec) " \\"
}

END {
    print "#compdef bora\n# Completions for bora, made from its --help.\n"
    print "local -a subcommands=("
    for (c = 1; c <= n_commands; c++)
        print "    " quote(commands[c] ":" purpose[commands[c]])
    print ")\nif ((CURRENT == 2)) || [[ $words[2] == help ]]; then"
    print "    _describe command subcommands\n    return\nfi\n"
    print "shift words\n((CURRENT--))\ncase $words[1] in"
    for (c = 1; c <= n_commands; c++) {
        command = commands[c]
        print command ")\n    _arguments -S \\"
        for (n = 1; n <= n_options[command]; n++) {
            if (short[command, n] != "")
                print_option(command, n, short[command, n], "")
            print_option(command, n, long[command, n], "=")
        }
        operand = choices(command) != "" ? "(" choices(command) ")" : action(usage[command])
        print "        " quote("*:operand:" operand) "\n    ;;"
    }
    print "esac"
}
