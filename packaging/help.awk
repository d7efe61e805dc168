# Reads `bora --help`, followed by each command's, for the END rule of another file here to print.
#
#   about, statuses[1..n_statuses]
#   commands[1..n_commands], and by command: purpose, usage, summary, details, n_options
#   by command and number: short, long, value, meaning

function trim(text) {
    gsub(/^[ \n]+|[ \n]+$/, "", text)
    return text
}

# Not gsub, since awks disagree on backslashes in its replacement.
function replace(text, old, new,    result, at) {
    while ((at = index(text, old)) > 0) {
        result = result substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return result text
}

# Whether an option's value or a command's operands are "file", "dir" or something "other".
function kind(placeholder) {
    return placeholder ~ /FILE|JAR/ ? "file" : placeholder ~ /DIR/ ? "dir" : "other"
}

# The words of operands such as [on|off], with spaces between them.
function choices(command) {
    if (!match(usage[command], /\[[a-z]+(\|[a-z]+)+\]/))
        return ""
    return replace(substr(usage[command], RSTART + 1, RLENGTH - 2), "|", " ")
}

function add_option(line,    n, spelling, equals) {
    n = ++n_options[command]
    if (line ~ /^-[^-], /) {
        short[command, n] = substr(line, 1, 2)
        line = substr(line, 5)
    }
    spelling = substr(line, 1, index(line " ", " ") - 1)
    equals = index(spelling "=", "=")
    long[command, n] = substr(spelling, 1, equals - 1)
    value[command, n] = substr(spelling, equals + 1)
    meaning[command, n] = trim(substr(line, length(spelling) + 1))
}

NR == 2 { about = $0 }
/^Commands:$/ && command == "" { part = "commands"; next }
/^Exit status:$/ && command == "" { part = "statuses"; next }
/^Usage:$/ { part = "usage"; next }
/^(Help|Application) Options:$/ { part = "options"; next }

part == "usage" {
    command = $2
    usage[command] = substr($0, index($0, "["))
    part = "summary"
    next
}
part == "summary" { summary[command] = summary[command] $0 "\n"; next }
part == "details" { details[command] = details[command] $0 "\n"; next }
$0 == "" { part = part == "options" ? "details" : ""; next }
part == "options" { add_option(trim($0)) }
part == "statuses" { statuses[++n_statuses] = trim($0) }
part == "commands" {
    commands[++n_commands] = $1
    purpose[$1] = trim(substr(trim($0), length($1) + 1))
}
