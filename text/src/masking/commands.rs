//! Finds passwords that are given to a program by a short option or by position. A long option,
//! such as `--password`, names its value, and is an assignment.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Span;
use super::judgement::{self, Context};
use super::names::Class;
use super::randomness::is_among;
use super::rule::Text;
use super::values::{self, Value};

/// How a program takes its password. Options are separated by spaces.
#[derive(Clone, Copy)]
enum Form {
    /// `-pX`. With a space, the program asks for the password, and the next word is something else.
    Attached(&'static str),
    /// `-p X`, `-pX` or `-p=X`.
    Spaced(&'static str),
    /// `-u user:X`, with the character between the user and the password.
    WithUser(&'static str, char),
    /// `user/X@database`.
    Logon,
    /// The last word of the command.
    Last,
}

/// The names of programs, a word that the command must have (if any), and the password's form.
#[rustfmt::skip]
const PROGRAMS: &[(&str, &str, Form)] = &[
    ("mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlpump mysqlbinlog mysqlsh \
      mysqlslap mariadb mariadb-dump mariadb-admin mariabackup xtrabackup 7z 7za 7zr 7zz rar unrar",
        "", Form::Attached("-p")),
    ("sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop cqlsh \
      cypher-shell couchbase-cli mydumper myloader beeline rabbitmqadmin useradd usermod rdesktop",
        "", Form::Spaced("-p")),
    ("docker podman nerdctl buildah skopeo helm oras crane az oc cf fly", "login auth", Form::Spaced("-p")),
    ("redis-cli valkey-cli keydb-cli redis-benchmark", "", Form::Spaced("-a")),
    ("sqlcmd osql isql bcp tsql mssql-cli zip unzip mosquitto_pub mosquitto_sub ipmitool", "", Form::Spaced("-P")),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapcompare vsql", "", Form::Spaced("-w")),
    ("ldappasswd slappasswd", "", Form::Spaced("-w -s")),
    ("openssl", "enc aes-256-cbc aes-128-cbc", Form::Spaced("-k")),
    ("ssh-keygen", "", Form::Spaced("-N -P")),
    ("snmpget snmpwalk snmpset", "", Form::Spaced("-A -X")),
    ("security", "add-generic-password add-internet-password", Form::Spaced("-w")),
    ("security", "unlock-keychain create-keychain", Form::Spaced("-p")),
    ("xfreerdp", "", Form::Attached("/p:")),
    ("curl", "", Form::WithUser("-u -U --user --proxy-user -su -sSu -ku -fsSLu", ':')),
    ("http https xh", "", Form::WithUser("-a --auth", ':')),
    ("ab", "", Form::WithUser("-A -P", ':')),
    ("etcdctl", "", Form::WithUser("--user", ':')),
    ("lftp", "", Form::WithUser("-u", ',')),
    ("smbclient rpcclient smbget smbcacls net", "", Form::WithUser("-U --user", '%')),
    ("sqlplus sqlldr expdp impdp rman", "", Form::Logon),
    ("htpasswd mosquitto_passwd", "-b -bc -cb -nb -bn -bB -Bb -nbB -Bbn -bnB -Bbc -cbB -bcB -bm -nbm", Form::Last),
    ("rabbitmqctl", "add_user change_password authenticate_user", Form::Last),
    ("mysqladmin", "password", Form::Last),
    ("redis-cli", "auth", Form::Last),
    ("vault", "login", Form::Last),
];

/// Programs that others run, or that take another's name as an argument. Their `-p` is no password.
const OTHER_PROGRAMS: &str = "ssh scp sftp rsync find mkdir cp ps grep tar psql netstat";

static BY_NAME: LazyLock<HashMap<&str, Vec<Running>>> = LazyLock::new(|| {
    let mut programs = HashMap::<_, Vec<_>>::new();
    for &(names, required, form) in PROGRAMS {
        for name in names.split(' ') {
            programs.entry(name).or_default().push(Running { required, form, operands: 0 });
        }
    }
    programs
});

/// A program of the table, in the command that is being read.
#[derive(Clone)]
struct Running {
    required: &'static str,
    form: Form,
    /// The number of words that are not options, since the required word.
    operands: usize,
}

pub fn find(text: &Text) -> Vec<Span> {
    let (text, mut spans) = (text.all, Vec::new());
    for command in commands(text) {
        find_in_command(text, command, &mut spans);
    }
    spans
}

/// The lines, joined where a backslash continues them.
fn commands(text: &str) -> impl Iterator<Item = Span> {
    let mut first = None;
    values::lines(text).filter_map(move |(start, line)| {
        let (begin, end) = (*first.get_or_insert(start), start + line.len());
        (!line.ends_with('\\') || end + 2 >= text.len()).then(|| {
            first = None;
            begin..end
        })
    })
}

fn find_in_command(text: &str, command: Span, spans: &mut Vec<Span>) {
    let (mut running, mut end, mut previous) = (Vec::<Running>::new(), command.start, "");
    while let Some(skipped) =
        text.get(end..command.end).and_then(|rest| rest.find(|c| !is_between_words(c)))
    {
        let start = end + skipped;
        end = start + values::length_of(&text[start..command.end], |c| !is_between_words(c));
        let word = &text[start..end];
        for program in &mut running {
            if !program.required.is_empty() {
                if is_among(word, program.required) {
                    program.required = "";
                }
            } else if let Some(span) = program.password(text, start, word) {
                end = end.max(span.end);
                spans.push(span);
            }
        }
        let name = program_name(word);
        let is_argument = is_among(previous, "-u -h -d --name -name --user --host");
        if matches!(word, "|" | "||" | "&&")
            || word.ends_with([';', '.'])
            || (!is_argument && is_among(name, OTHER_PROGRAMS))
        {
            running.clear();
        } else if !is_argument && let Some(forms) = BY_NAME.get(name) {
            running.clone_from(forms);
        }
        previous = word;
    }
}

/// Quotes count as spaces, because a command is often inside a string, or is a list of strings.
fn is_between_words(c: char) -> bool {
    c.is_ascii_whitespace() || matches!(c, '"' | '\'' | '`' | '(' | '[' | ',' | '\\')
}

/// `/usr/bin/mysql` is a program, but `/var/lib/mysql` is a folder.
fn program_name(word: &str) -> &str {
    let name = match word.rsplit_once('/') {
        Some((folder, name)) if folder == "." || folder.ends_with("bin") => name,
        _ => word,
    };
    name.strip_suffix(".exe").unwrap_or(name)
}

impl Running {
    fn password(&mut self, text: &str, start: usize, word: &str) -> Option<Span> {
        let value = match self.form {
            Form::Attached(option) => {
                let rest = &text[start..].strip_prefix(option)?;
                // A quote right after the option may end the string that holds the command.
                let value = values::read(text, text.len() - rest.len());
                let is_closing = word == option
                    && (!value.is_quoted
                        || rest.starts_with('`')
                        || text[value.span.clone()].starts_with([' ', ',']));
                (!is_closing).then_some(value)?
            }
            Form::Spaced(options) => option_value(text, start, word, options)?,
            Form::WithUser(options, separator) => {
                after_user(text, option_value(text, start, word, options)?, separator)?
            }
            Form::Logon => {
                let value = after_user(text, values::read(text, start), '/')?;
                let length = text[value.span.clone()].rfind('@').unwrap_or(value.span.len());
                let user = word.split('/').next()?;
                let is_user = !user.is_empty()
                    && !user.contains(['@', '.'])
                    && (!user.contains('=') || user.starts_with("userid="));
                is_user.then(|| Value::delimited(value.span.start..value.span.start + length))?
            }
            Form::Last => {
                self.operands += usize::from(!word.starts_with('-'));
                let is_quoted = text[..start].ends_with(['"', '\'']);
                let value = values::read(text, start - usize::from(is_quoted));
                let rest =
                    values::window(text, value.span.end).trim_start_matches(['"', '\'', ' ']);
                let is_last =
                    judgement::ends_line(rest) || rest.starts_with(['|', '>', '&', ';', '`', ')']);
                let is_password = judgement::is_word_or_symbol_password(&text[value.span.clone()]);
                (is_last && !word.contains('=') && (is_password || matches!(self.operands, 2 | 3)))
                    .then_some(value)?
            }
        };
        let written = &text[value.span.clone()];
        let is_ports = written.contains(':')
            && written.chars().all(|c| c.is_numeric() || ":./tcp".contains(c));
        let is_other_option = written.starts_with(['-', '>', '|', '&'])
            || is_among(written, "rint rint0 rune erm ath");
        if !value.is_quoted
            && (is_ports || is_other_option || judgement::continues_sentence(text, &value))
        {
            return None;
        }
        judgement::secret(text, value, Class::Password, Context::Certain)
    }
}

/// The value of the word at `start`, if that is one of the options.
fn option_value(text: &str, start: usize, word: &str, options: &str) -> Option<Value> {
    let option = options.split(' ').find(|option| {
        let rest = word.strip_prefix(option);
        rest.is_some_and(|rest| option.len() == 2 || rest.is_empty() || rest.starts_with('='))
    })?;
    let rest = values::window(text, start + option.len());
    let is_in_list = text[..start].ends_with(['"', '\'']) && rest.get(1..2) == Some(",");
    let gap = match rest.as_bytes() {
        _ if is_in_list => 2 + values::length_of(&rest[2..], |c| c == ' '),
        [b'=', ..] => 1,
        [b'`', ..] => return None,
        _ => values::length_of(rest, |c| c == ' '),
    };
    Some(values::read(text, start + option.len() + gap))
}

/// The password in `user:password`, which may have quotes of its own.
fn after_user(text: &str, both: Value, separator: char) -> Option<Value> {
    let rest = values::window(text, both.span.start);
    let user = rest.find(separator).filter(|length| *length <= both.span.len())?;
    let start = both.span.start + user + 1;
    if both.is_quoted && start <= both.span.end {
        return Some(Value { span: start..both.span.end, ..both });
    }
    Some(values::read(text, start))
}
