# Prints the completions for fish.

function quote(text) {
    return "'" replace(replace(text, "\\", "\\\\"), "'", "\\'") "'"
}

function source_of(placeholder) {
    return kind(placeholder) == "file" ? " -F" : kind(placeholder) == "dir" ? " -a '(__fish_complete_directories)'" : ""
}

END {
    print "# Completions for bora, made from its --help.\n"
    print "function __bora_command_is"
    print "    set -l words (commandline -opc)\n    test \"$words[2]\" = \"$argv[1]\"\nend\n"
    print "complete -c bora -f"
    print "complete -c bora -n __bora_command_is -l help -d 'Show help'"
    print "complete -c bora -n __bora_command_is -l version -d 'Show the version'"
    for (c = 1; c <= n_commands; c++) {
        command = commands[c]
        print "\ncomplete -c bora -n '__bora_command_is; or __bora_command_is help' -a " command " -d " quote(purpose[command])
        start = "complete -c bora -n '__bora_command_is " command "'"
        operand = choices(command) != "" ? " -a " quote(choices(command)) : source_of(usage[command])
        if (operand != "")
            print start operand
        for (n = 1; n <= n_options[command]; n++) {
            line = start (short[command, n] != "" ? " -s " substr(short[command, n], 2) : "")
            line = line " -l " substr(long[command, n], 3)
            if (value[command, n] != "")
                line = line (kind(value[command, n]) == "file" ? " -r" : " -x") source_of(value[command, n])
            print line " -d " quote(meaning[command, n])
        }
    }
}
