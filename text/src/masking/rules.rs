//! The table of rules. Where two rules find the same secret, the earlier one names its mark.
//!
//! Patterns are ASCII unless they say `(?u:…)`. To keep the time linear, no pattern may prefer a
//! branch that reads far ahead and fails to one that matches.

use super::judgement::Context::{self, Bare, Certain, Literal};
use super::judgement::{is_reference, is_word_or_symbol_password};
use super::randomness::{is_opaque, looks_random};
use super::rule::{Finder, Rule, Text};
use super::{Span, assignments, commands, formats};

type Hints = &'static [&'static str];
type Check = fn(&str) -> bool;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    scan("private-key", &["private key", "private-lines:"], formats::private_keys),

    // Tokens whose prefix is proof enough.
    token("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}", always),
    token("gitlab-token", &["glpat-"], r"glpat-[\w-]{20,}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9}\b)?", always),
    token("aws-key", &["AKIA", "ASIA", "ABIA", "ACCA", "A3T"],
        r"\b(?:AKIA|ASIA|ABIA|ACCA|A3T[0-9A-Z])[0-9A-Z]{16}\b", always),
    token("slack-token", &["xox", "xapp-", "hooks.slack.com"],
        r"(?:xoxe\.)?xox[abeoprs]-[\w-]{8,}|xapp-\d-[\w-]{10,}|hooks\.slack\.com/(?:services|workflows|triggers)/[\w/+]{20,}", always),
    token("api-key", &["sk-"], r"\bsk-[\w-]{20,}", looks_random),
    token("stripe-key", &["k_live_", "k_test_", "k_prod_", "whsec_"],
        r"\b(?:[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{24,})", always),
    token("google-key", &["AIza", "GOCSPX-", "ya29.", "1//0"],
        r"\b(?:AIza[\w-]{35}|(?:GOCSPX-|ya29\.(?:c\.)?|1//0)[\w-]{24,})", always),
    token("registry-token", &["npm_", "pypi-", "hf_"],
        r"\b(?:(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,})", always),
    token("jwt", &["eyJ"], r"\beyJ[\w-]{8,}\.(?:ey[\w-]{8,}\.[\w-]*|[\w-]*(?:\.[\w-]{8,}){3})", always),
    token("private-key", &["AGE-SECRET-KEY-1"], r"AGE-SECRET-KEY-1[0-9A-Z]{50,}", always),

    // Tokens whose prefix could also start a name, so the rest must look random.
    token("private-key", &["LS0tLS1CRUdJTi"],
        r"LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJVkFU|BFQyBQUklWQVRF|BPUEVOU1NIIFBSSVZB)[A-Za-z0-9+/=]{20,}", looks_random),
    token("jwt", &["ZXlK"], r"\bZXlK[\w+/-]{50,}=*", looks_random),
    token("gitlab-token", &["glcbt-", "gldt-", "glffct-", "glft-", "glimt-", "glagent-", "gloas-", "glptt-", "glrt-", "glsoat-", "GR1348941"],
        r"\b(?:gl(?:cbt|dt|ffct|ft|imt|agent|oas|ptt|rt|soat)-|GR1348941)[\w-]{20,}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9}\b)?", looks_random),
    token("aws-key", &["ABSK", "bedrock-api-key-"], r"\b(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{28,}=*", looks_random),
    token("azure-secret", &["Q~"], r"[\w~.]{3}\dQ~[\w~.-]{30,33}[\w~-]", looks_random),
    token("vault-token", &["hvs.", "hvb.", "hvr."], r"\bhv[sbr]\.[\w-]{24,}", looks_random),
    token("vault-token", &["s."], r"\bs\.[A-Za-z0-9]{24}\b", is_opaque),
    token("registry-token", &["rubygems_", "CLOJARS_", "dckr_", "AKCp", "cmVmd", "api_org_", "oy2"],
        r"\b(?:(?:rubygems_|CLOJARS_|AKCp|cmVmd|api_org_|oy2)[A-Za-z0-9]{34,}|dckr_[po]at_[\w-]{24,})", looks_random),
    // Hosting and infrastructure.
    token("api-key", &["_v1_", "dapi", "pul-", "pnu_", "ico-", "sbp_", "nfp_", "rnd_", "LTAI", "4b1d"],
        r"\b(?:(?:do[opr]_v1_|pul-|pnu_|ico-|sbp_|nfp_|rnd_)[A-Za-z0-9]{28,}|dapi[a-f0-9]{32}(?:-\d)?|LTAI[A-Za-z0-9]{16,20}\b|4b1d[A-Za-z0-9]{38}\b)", looks_random),
    token("api-key", &["HRKU-", "fo1_", "tk-us-", "sha256~", "tskey-", "dnkey-", "pscale_", "AQVN", "v1.0-"],
        r"\b(?:(?:HRKU-|fo1_|tk-us-|sha256~|tskey-|dnkey-|AQVN)[\w=-]{32,}|pscale_(?:tkn|oauth|pw)_[\w=.-]{31,}[\w=-]|v1\.0-[a-f0-9]{24}-[a-f0-9]{100,})", looks_random),
    token("api-key", &["fm1a_", "fm1r_", "fm2_", "ops_eyJ", "glc_", "eyJrIjoi", "sntrys_"],
        r"\b(?:fm1[ar]_|fm2_|ops_eyJ|glc_|eyJrIjoi|sntrys_)[\w+/=]{32,}", looks_random),
    token("api-key", &[".atlasv1."], r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}", looks_random),
    token("api-key", &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct.", "A3-", "API-"],
        r"\b(?:dp\.(?:pt|st|sa|ct)\.(?:[\w-]+\.)?[A-Za-z0-9]{40,}|A3-[A-Z0-9]{6}-[A-Z0-9-]{11,12}(?:-[A-Z0-9]{5}){3}\b|API-[A-Z0-9]{26,}\b)", looks_random),
    // Monitoring and developer tools.
    token("api-key", &["glsa_", "sntryu_", "sgp_", "squ_", "sqp_", "sqa_", "lin_api_", "ntn_", "rdme_", "bkua_", "lsv2_", "CCIPAT_"],
        r"\b(?:glsa|sntryu|sgp|sq[upa]|lin_api|ntn|rdme|bkua|lsv2|CCIPAT)_\w{36,}", looks_random),
    token("api-key", &["NRAK-", "NRII-", "NRJS-", "PMAK-", "ATATT3", "ATBB", "figd_", "fio-u-", "p8e-", "s-s4t2", "sm_"],
        r"\b(?:(?:NR(?:AK|II|JS)-|PMAK-|ATATT3|ATBB|figd_|fio-u-|p8e-|s-s4t2(?:ud|af)-)[\w=-]{19,}|sm_[aps]at_[A-Za-z0-9]{16,})", looks_random),
    token("api-key", &["dt0c01.", "pat.", "sat."],
        r"\b(?:dt0c01|[ps]at\.[\w-]{22})\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20,}", looks_random),
    token("api-key", &[".acc_", ".acc-"], r"\b(?:sc|ext|scauth|authress)_\w{5,}\.\w{4,6}\.acc[_-][\w-]{10,}\.[\w+/=-]{30,}", looks_random),
    token("api-key", &["_mmk"], r"\b[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk\b", looks_random),
    // Language models.
    token("api-key", &["pplx-", "gsk_", "xai-", "r8_"], r"\b(?:pplx-|gsk_|xai-|r8_)[A-Za-z0-9]{36,}", looks_random),
    // Payments and shipping.
    token("api-key", &["shpat_", "shpca_", "shppa_", "shpss_", "shippo_", "EZAK", "EZTK"],
        r"\b(?:shp(?:at|ca|pa|ss)_|shippo_(?:live|test)_|EZ[AT]K)[A-Za-z0-9]{32,}", looks_random),
    token("api-key", &["sq0", "EAA", "duffel_", "FLWSECK", "access-sandbox-", "access-development-", "access-production-"],
        r#"(?:^|[\s"'`=:(>])(?<secret>(?:sq0(?:atp|csp)-|EAA[AMC]|duffel_(?:test|live)_|access-(?:sandbox|development|production)-)[\w=-]{22,}|FLWSECK(?:_TEST)?-[\w-]{12,})(?:$|[\s"'`;,.)<&\\])"#, looks_random),
    // Mail, messages and documents.
    token("api-key", &["SG.", "xkeysib-", "tfp_", "sl."],
        r"\b(?:SG\.[\w=.-]{60,}|xkeysib-[\w-]{60,}|tfp_[\w=.-]{40,}|sl\.[\w=.-]{120,})[\w=-]", looks_random),
    token("api-key", &["SK", "-us"], r"\b(?:SK[0-9a-fA-F]{32}|[0-9a-f]{32}-us\d\d?)\b", looks_random),
    token("api-key", &["pat"], r"\bpat[A-Za-z0-9]{14}\.[a-f0-9]{64}\b", looks_random),
    token("api-key", &[":AA"], r"(?:\b|bot)(?<secret>\d{5,16}:AA[\w-]{32,})", looks_random),
    token("api-key", &["|"], r"\b\d{15,16}\|[\w-]{27,}", looks_random),

    // URLs. Query parameters are assignments, below.
    place("password", &["://"], r"://[\w.%+~@$-]*:(?<secret>(?u:[^\s/]+))@[\w\[.%/${<-]", is_given),
    place("password", &["://"], r"://[\w.%+~-]+:(?<secret>\d*[A-Za-z+][\w+=!-]*/[\w+=!/-]*)@[\w-]+[.:/]", is_opaque),
    place("credential", &["://"], r"://(?<secret>[\w-]{16,})(?::|:x-oauth-basic)?@\w", looks_random),
    place("credential", &["?code=", "&code="], r"[?&]code=(?<secret>[\w%/+=-]{30,})", is_opaque),
    place("webhook", &["/api/webhooks/", "/webhookb2/", "outlook.office.com/webhook/", "hooks.zapier.com/"],
        r"(?:discord(?:app)?\.com/api/webhooks/\d+|office\.com/webhook(?:b2)?|zapier\.com/hooks/catch/\d+)/(?<secret>[\w@/-]{6,})", looks_random),
    // Go's MySQL driver and Oracle's JDBC driver have no `://`.
    place("password", &["@tcp(", "@unix("], r"\w:(?<secret>(?u:[^\s:]+))@(?:tcp|unix)\(", is_given),
    place("password", &["jdbc:oracle:"], r"jdbc:oracle:\w+:\w+/(?<secret>(?u:[^\s@/]+))@", is_given),

    // Headers.
    place("credential", &["bearer "], r"(?i:\bbearer) +(?<secret>[\w+/.~=%|-]{11,}[\w+/~=-])", looks_random),
    place("credential", &["authorization"],
        r#"(?i:authorization[\\"'\]]* *[:=,]>? *[\\"']*(?:basic|bearer|token|api-?key|key|bot|ssws|splunk|ntlm|negotiate|oauth|dsn|geniekey)) +(?<secret>[\w+/.~=:-]{7,}[\w+/~=-])"#, looks_random),
    place("credential", &["_session="], r"_session=(?<secret>[\w%]{32,})", looks_random),
    scan("credential", &["cookie", "curl "], formats::cookies),

    // OpenSSL's `pass:X`, which would otherwise count as an assignment.
    lead("password", &["pass:"], r"(?: -(?:pass\w*|[a-z]+pass) +| -k +)pass:", Certain),
    place("password", &["pass:"], r#" -(?:pass\w*|[a-z]+pass) +["']pass:(?<secret>(?u:[^"'\n])+)"#, is_given),

    // A name and its value.
    scan("credential", &[], assignments::find),
    lead("credential", &["value:", "value=", "value =", "value\"", "value'", "value\\", "-value "],
        r#"(?i:name|key)[\\"']* *[:= ] *[\\"']*(?<name>[\w./:-]+)[\\"']*[\s,;]+(?:-*[\\"']*(?i:type)[\\"']* *[:= ] *[\\"']*\w+[\\"']*[\s,]+)?[\\"']*(?:--(?i:value)[ =]|\w*(?i:value)[\\"']* *[:=]) *"#, Literal),
    lead("credential", &["value:", "value=\"", "value\":"],
        r#"(?:- value: *|\{\s*"[vV]alue": *|<\w+ +value=)(?<value>"(?u:[^"\n])*"|(?u:[^\s"])+),?\s+"?(?i:name|key)"?[:=] *"?(?<name>[\w.-]+)"#, Literal),
    lead("credential", &["variable \""], r#"variable "(?<name>[\w-]+)" *\{(?:\s*(?:type|description|sensitive) *=(?u:[^\n{}])*\n)*\s*default *= *"#, Bare),
    lead("credential", &["secret set "], r"secret set +\w+ +(?:--body|-b)[ =]", Certain),
    lead("credential", &["<value>", "<string>", "-value>"],
        r#"(?:(?i:name|key)>\s*|name=")(?<name>[\w. -]+)(?:\s*</[\w-]+|"(?: +\w+="\w*")*)>\s*<(?:[\w-]*value|string)>"#, Literal),
    lead("credential", &["name=\"", "key=\""], r#"<[\w:-]+ +(?:name|key)="(?<name>[\w.-]+)"(?: +\w+="[\w:.-]*")*>"#, Literal),
    scan("credential", &["|"], formats::tables),
    scan("credential", &["kind: secret"], formats::kubernetes_secrets),

    // Commands, statements and files in which a password has a fixed place.
    scan("password", &[], commands::find),
    lead("password", &["stdin", "sudo -s", "sudo -ks", "--with-token", "kinit"],
        r#"\b(?:echo(?: -[ne])?|printf(?: +["']?%s(?:\\n)?["']?)?) +(?<value>"(?u:[^"\n])*"|'(?u:[^'\n])*'|(?u:[^\s|"'])+) *\|(?u:[^|\n])*?(?:(?:password|-)-?stdin|sudo -k?S|--with-token|kinit)"#, Certain),
    lead("password", &["<<<"], r"(?:password-stdin|--with-token|sudo -k?S)(?u:[^<\n])*<<< *", Certain),
    place("password", &["net use"],
        r#"(?i:\bnet +(?:user +[\w.-]+|use +(?u:[^\n])*?/user:[\w.@\\-]+)) +"?(?<secret>(?u:[^\s"`])+)"#, is_word_or_symbol_password),
    place("password", &["chpasswd"], r#"\b(?:echo|printf) +(?:-[ne] +)?["']?[\w$.{}-]+:(?<secret>(?u:[^"'|\n])*?(?u:[^"'|\s]))(?:\\n)?["']? *\| *(?:sudo +)?chpasswd"#, is_given),
    lead("password", &["convertto-securestring"], r#"(?i:ConvertTo-SecureString +(?:-String +)?)(?<value>["'])"#, Certain),
    lead("password", &["identified "],
        r#"(?i:\bidentified +(?:with +'?\w+'? +)?by\s+(?:password +)?)(?<value>\\?["'])"#, Certain),
    lead("password", &["identified by"], r#"(?:IDENTIFIED BY|(?i:\b(?:(?:create|alter) +user|grant +\w+ +to) +"?\w+"? +identified by)) +"#, Literal),
    lead("password", &["password '", "password e'", "password \\'", "password \"", "password for ", "password("],
        r#"(?:PASSWORD\(|(?:PASSWORD|(?i:\b(?:with|login|encrypted|superuser|(?:user|role) +\w+) +password)) +|(?i:set password for +[\w'"`@%.-]+ *= *))(?<value>E?\\?["'])"#, Certain),
    lead("password", &["requirepass", "masterauth", "auth-pass", "rootpw", "bindpw", "auth_pass"],
        r"(?:\b(?:requirepass|masterauth|rootpw|bindpw|auth_pass)|sentinel auth-pass +[\w-]+)[ \t]+", Literal),
    lead("password", &["machine ", "default login"],
        r"\b(?:machine +[\w.:-]+|default)\s+(?:(?:login|account|port) +(?u:\S)+\s+)*password[ \t]+", Certain),
    place("password", &[":*:", ":543", ":6432:", "pgpass"],
        r#"(?m:^|[\s"'`])(?:[A-Za-z/][\w./-]*|\d+\.[\d.]+|\*):(?:\d{4,5}|\*):(?:[A-Za-z][\w-]*|\*):(?:[A-Za-z][\w.@-]*|\*):(?<secret>(?u:[^\s"'`])+)"#, is_given),
    // A user and a password that are passed together.
    lead("password", &["auth=(", "auth = (", "basicauth(", "digestauth(", "credential(", "credentials(", ".login(", "authentication("],
        r#"(?:\bauth ?= ?|(?:Basic|Digest)Auth|(?:Network|Password)Credentials?|PasswordAuthentication|\.login)\( *["'](?u:[^"'\n])+["'], *(?<value>["'])"#, Literal),
    lead("password", &["getconnection("], r#"getConnection\((?u:[^,()\n])+, *(?u:[^,()\n])+, *(?<value>")"#, Literal),
    place("password", &["login", "credentials", "creds"],
        r"(?i:\b(?:login|credentials|creds))\**(?::| is| are)\** +`?[\w.@-]+`?(?: / |:)`?(?<secret>(?u:[^\s`])*(?u:[^\s`.,;)]))", is_word_or_symbol_password),
    place("password", &[" as the pass", " as password", " is the pass", " as your pass"],
        r#"(?<secret>(?u:[^\s"'`])+)["'`]? (?:as|is) (?:the |your )?pass(?:word|phrase)\b"#, looks_random),
    lead("password", &["mot de passe"], r"(?i:mot de passe) *: *", Bare),
];

const fn token(kind: &'static str, hints: Hints, pattern: &'static str, check: Check) -> Rule {
    Rule { kind, hints, finder: Finder::Token(pattern, check) }
}

const fn place(kind: &'static str, hints: Hints, pattern: &'static str, check: Check) -> Rule {
    Rule { kind, hints, finder: Finder::Place(pattern, check) }
}

const fn lead(kind: &'static str, hints: Hints, pattern: &'static str, context: Context) -> Rule {
    Rule { kind, hints, finder: Finder::Lead(pattern, context) }
}

const fn scan(kind: &'static str, hints: Hints, scan: fn(&Text) -> Vec<Span>) -> Rule {
    Rule { kind, hints, finder: Finder::Scan(scan) }
}

fn always(_: &str) -> bool {
    true
}

fn is_given(value: &str) -> bool {
    !is_reference(value)
}
