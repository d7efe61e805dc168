# Prints bora(1), up to the sections of man-end.roff. It needs the variables `version` and `date`.

function roff(text) {
    return "\\&" replace(replace(replace(replace(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq"), "`", "\\(ga")
}

# Indented lines are examples, which keep their shape.
function print_text(text,    lines, n, i) {
    n = split(trim(text), lines, "\n")
    for (i = 1; i <= n; i++) {
        if (i == 1 || lines[i] ~ /^Example/ || (lines[i] != "" && lines[i - 1] == ""))
            print ".PP"
        if (lines[i] ~ /^ /)
            print ".br"
        if (lines[i] != "")
            print roff(lines[i])
    }
}

function print_option(command, n) {
    print ".TP"
    if (short[command, n] != "")
        printf "\\fB%s\\fR, ", roff(short[command, n])
    printf "\\fB%s\\fR", roff(long[command, n])
    print value[command, n] != "" ? "=\\fI" roff(value[command, n]) "\\fR" : ""
    print roff(meaning[command, n])
}

# Whether every command has this option, in these words.
function is_common(command, n) {
    return n_takers[long[command, n], meaning[command, n]] == n_commands
}

END {
    for (c = 1; c <= n_commands; c++)
        for (n = 1; n <= n_options[commands[c]]; n++)
            n_takers[long[commands[c], n], meaning[commands[c], n]]++

    printf ".TH BORA 1 %s \"Bora %s\" \"User Commands\"\n.nh\n.ad l\n", date, version
    print ".SH NAME\nbora, bora\\-worker \\- run Apache Storm topologies"
    print ".SH SYNOPSIS\n.B bora\n.I COMMAND\n.RI [ OPTION ]...\n.br\n.B bora \\-\\-version"
    print ".SH DESCRIPTION\n" roff(about)
    print ".B bora\\-worker\nis the process that runs their components. Only\n.B bora\nstarts it."
    for (c = 1; c <= n_commands; c++)
        print ".TP 13\n.B " roff(commands[c]) "\n" roff(purpose[commands[c]])

    print ".SH OPTIONS\nEvery command takes these."
    for (n = 1; n <= n_options[commands[1]]; n++)
        if (is_common(commands[1], n))
            print_option(commands[1], n)

    print ".SH COMMANDS"
    for (c = 1; c <= n_commands; c++) {
        command = commands[c]
        print ".SS \"" roff("bora " command " " usage[command]) "\""
        print roff(replace(trim(summary[command]), "\n", " "))
        for (n = 1; n <= n_options[command]; n++)
            if (!is_common(command, n))
                print_option(command, n)
        print_text(details[command])
    }

    print ".SH EXIT STATUS"
    for (n = 1; n <= n_statuses; n++)
        print ".TP\n.B " substr(statuses[n], 1, 1) "\n" roff(trim(substr(statuses[n], 2)))
}
