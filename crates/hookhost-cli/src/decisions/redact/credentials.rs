//! Credentials, known by the name or flag before them, by their place in a URL, or by their shape.

use std::sync::LazyLock;

use hookhost::discovery::without_credentials;
use regex::{Captures, Regex};

use super::MASK;

/// What the patterns below stand on.
const PARTS: [(&str, &str); 9] = [
    // The name of something secret.
    (
        "<name>",
        r"(?:[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|credential|apikey|cookie|authorization)s?|(?:[\w.-]*[_.-])?(?:key|pass|pwd|pw|auth|pat|sig|signature|bearer|jwt)|[a-z]+(?-i:Key|Pass|Auth|KEY|PASS))",
    ),
    // One word of a shell, and one that is no flag.
    ("<word>", r"(?:<quoted>|<bare>)<rest>"),
    ("<operand>", r#"(?:<quoted>|[^\s"'`;&|<>)-])<rest>"#),
    ("<quoted>", r#"\$?(?:"(?:[^"\\]|\\.)*"?|'[^']*'?)"#),
    ("<rest>", r#"(?:"[^"\s]*"|'[^'\s]*'|<bare>)*"#),
    ("<bare>", r#"(?:\\.|[^\s"'`;&|<>)\\])"#),
    // The arguments between a program and its flag.
    ("<arguments>", r"(?:\\\n|[^\n;&|])*?"),
    // Unicode's classes are slow to compile and to run.
    (r"\w", "[0-9A-Za-z_]"),
    (r"\b", r"(?-u:\b)"),
];

/// The group that matches is the secret. A branch without one passes over a lookalike.
const RULES: &[&str] = &[
    r"(-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*-----|$))",
    // Headers.
    r#"(?i)\b(?:authorization|cookie): *((?:="[^"\s]*"|[^\n"'])+)"#,
    r#"(?i)(?:["']|-H *|--header[ =])<name>: *([^\s"']+)"#,
    r#"(?i)(?:^|[\s,{])(?:x-<name>|password|token|api[ _-]?key): *(<word>)"#,
    r"(?i)\bbearer +([\w.~+/=-]{8,})",
    // Assignments and fields.
    r#"(?i) -[a-z]*c +["']|"<name>=([^"&]+)|'<name>=([^'&]+)"#,
    r#"(?i)"<name>="|'<name>='|\b<name>(?:[_0-9]\w*)?(?:=| = )(<word>)"#,
    r#"(?i)["']<name>\\?["'] *[:=] *(\\".*?\\"|"(?:[^"\\]|\\.)*"|'[^']*'|[\w.+/-]+)"#,
    r#"(?i)[\s,{]<name>: *(<quoted>)|--from-literal[ =]["']?[\w.-]+=(<word>)"#,
    // Flags and settings.
    r"(?i)\b(?:(?:config|configure|npm|user-secrets) set|git config|setx|setenv|set -[gxU]+)(?: +--[a-z]+)* +\S*<name> +(<operand>)",
    r"(?i)(?:\s-<name>|\s--?(?:storepass|keypass|otp|secret-string)|\b(?:cargo|vault|wandb) login|\badd-authtoken|\bidentified by|\bwith password) +(<operand>)",
    r#"(?:\bcurl\b<arguments> -[a-zA-Z]*[uU]|\s--(?:proxy-)?user)[ =]*(?:["']?([^\s"':]+):(?:x-oauth-basic|[xX])?["']?(?:\s|$)|"[^\s":]*:([^"]+)|'[^\s':]*:([^']+)|\d+:\d+\s|[^\s"':]*:(<word>))"#,
    r"\b(?:mysql\w*|mariadb[\w-]*|7z)\b<arguments> -p(<word>)",
    r"\b(?:sshpass|mongo\w*|twine|(?:docker|podman|helm|az|oc|cf)\b<arguments> login)\b<arguments> -p *(<word>)",
    r"\b(?:redis-cli\b<arguments> (?:-a|AUTH|auth)|curl\b<arguments> -b|(?:ldap\w+|security)\b<arguments> -w|ssh-keygen\b<arguments> -N|nuget\b<arguments> -k|htpasswd +-[a-zA-Z]*b[a-zA-Z]* +\S+ +\S+) +(<operand>)",
    r#"\b(?:(?:https?|xh) <arguments>-(?:a|-auth)|lftp\b<arguments> -u|smbclient\b<arguments> -U|sqlplus) +["']?[\w.@\\-]+[:,%/](<word>)"#,
    r"\b(?:zip|unzip|sqlcmd)\b<arguments> -P *(<word>)",
    r"\bopenssl\b<arguments> (?:-k +|pass:)(<word>)",
    r"\b(?:secrets? set|put-parameter)\b<arguments> (?:-b|--body|--value)[ =](<word>)",
    r"\b(?:echo|printf)(?: -n)? +([^\n;&|]*[^\s;&|]) *\|[^\n;&|]*(?:--password-stdin|--with-token|\bsudo -S|\bchpasswd|\bsecrets? (?:set|put))",
    r#"\b(?:echo|printf)(?: -n)? +["']?[\w.@-]+:([^\s"'|]+)["']? *\| *base64"#,
    // Addresses that are a credential as a whole, or have no scheme.
    r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|webhook\.office\.com)/([\w/@-]+)",
    r"\btelegram\.org/bot([\w:-]+)",
    r#"[\s"'=][\w.-]+:([^\s"'@/]+)@[\w-]+(?:[.(]|:[0-9]{2,5}\b)"#,
    // Tokens that say who issued them.
    r"\b((?:gh[pousr]_|github_pat_|gl[a-z]{2,4}-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|xapp-|hf_|pypi-|dckr_pat_|whsec_|do[opr]_v1_|shpat_|AIza)[\w-]{16,})",
    r"\b((?:AKIA|ASIA)[0-9A-Z]{16}|npm_[0-9A-Za-z]{20,}|(?:ya29|SG|hvs)\.[\w.-]{20,}|eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*)",
];

/// A password may hold what would otherwise end the URL.
const URL: &str = r#"\b[A-Za-z][\w+.-]*://(?:[^\s"'@:/]*:[^\s"']*@)?[^\s"'`<>;|)]*"#;
/// It names where a secret is, which is worth seeing.
const REFERENCE: &str = r#"^"?(?:\$\(|(?:Bearer )?\$\{?[A-Z_][0-9A-Z_]*\}?"?$)"#;

struct Patterns {
    rules: Vec<Regex>,
    url: Regex,
    reference: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    rules: RULES.iter().copied().map(compile).collect(),
    url: compile(URL),
    reference: compile(REFERENCE),
});

/// Compiles the patterns, which would otherwise hold up the first decision.
pub(in crate::decisions) fn prepare() {
    LazyLock::force(&PATTERNS);
}

fn compile(pattern: &str) -> Regex {
    let expand = |pattern: String, (name, part): &(&str, &str)| pattern.replace(name, part);
    Regex::new(&PARTS.iter().fold(pattern.to_owned(), expand)).expect("the patterns are constants")
}

/// `text` without its credentials, which are added to `hidden`.
pub(super) fn mask(text: &str, hidden: &mut Vec<String>) -> String {
    let text = PATTERNS.url.replace_all(text, |url: &Captures<'_>| {
        let shown = without_credentials(&url[0]);
        let parts = url[0].split(['/', ':', '@', '?', '&', '=']);
        hidden.extend(parts.filter(|it| !shown.contains(it)).map(str::to_owned));
        shown
    });
    PATTERNS.rules.iter().fold(text.into_owned(), |text, rule| {
        let masked = rule.replace_all(&text, |found: &Captures<'_>| {
            let secret = found.iter().skip(1).flatten().next();
            let Some(secret) = secret.filter(|it| !PATTERNS.reference.is_match(it.as_str())) else {
                return found[0].to_owned();
            };
            hidden.push(secret.as_str().trim_matches(['"', '\'']).to_owned());
            let whole = found.get_match();
            let (before, after) = (whole.start()..secret.start(), secret.end()..whole.end());
            [&text[before], MASK, &text[after]].concat()
        });
        masked.into_owned()
    })
}
