# Prints the completions for bash. They need no bash-completion.

function spellings(command, n) {
    return (short[command, n] != "" ? short[command, n] " " : "") long[command, n]
}

END {
    for (c = 1; c <= n_commands; c++)
        all = all commands[c] " "
    print "# Completions for bora, made from its --help.\n"
    print "_bora() {"
    print "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}"
    print "    local options='' wanted=other choices='' values=''"
    print "    # Bash makes three words of --option=value."
    print "    [[ $word == = ]] && word=''"
    print "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    if ((COMP_CWORD == 1)); then"
    print "        options='--help --version' choices='" trim(all) "'"
    print "    else"
    print "        case ${COMP_WORDS[1]} in"
    print "        help) choices='" trim(all) "' ;;"
    for (c = 1; c <= n_commands; c++) {
        command = commands[c]
        options = values = ""
        for (n = 1; n <= n_options[command]; n++) {
            options = options spellings(command, n) " "
            if (value[command, n] != "")
                values = values " " replace(spellings(command, n) " ", " ", "=" kind(value[command, n]) " ")
        }
        print "        " command ")"
        print "            options='" trim(options) "' wanted=" kind(usage[command]) " choices='" choices(command) "'"
        print "            values='" values "'"
        print "            ;;"
    }
    print "        esac"
    print "    fi"
    print "    if [[ $values =~ \\ \"$previous\"=([a-z]+) ]]; then"
    print "        wanted=${BASH_REMATCH[1]} choices=''"
    print "    elif [[ $word == -* ]]; then"
    print "        wanted=other choices=$options"
    print "    fi"
    print "    COMPREPLY=()"
    print "    case $wanted in"
    print "    file) compopt -o default 2>/dev/null ;;"
    print "    dir) compopt -o dirnames 2>/dev/null ;;"
    print "    *) mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\") ;;"
    print "    esac"
    print "}\n"
    print "complete -F _bora bora"
}
