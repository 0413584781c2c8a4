//! Questions and answers by the authors of Perl, Python and Debian, as Debian packages them.

use std::path::Path;
use std::process::Command;

use ishu::tools::runbooks::Language;
use regex::Regex;
use walkdir::WalkDir;

/// As much of an answer as Ishu keeps. The baselines get the same.
const ANSWER_BYTES: usize = 4000;

pub struct Faq {
    pub name: &'static str,
    pub language: Language,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub question: String,
    pub answer: String,
}

const POD: &str = r"(?m)^=head[12] (.*(?:\n[^\nX].*)*)";
const RST: &str = r#"(?m)^(\S.*)\n[-='"~^]{4,}$"#;
const HTML: &str = r#"(?s)<h[23] class="title"><a id="[^"]*"></a>[\d.]+\s(.*?)</h[23]>"#;

pub fn fetch() -> Vec<Faq> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let needs = output(root, "apt-cache", &["depends", "python3-doc"]);
    let python = Regex::new(r"python3\.\d+-doc").unwrap().find(&needs);
    let python = python.expect("apt knows python3-doc").as_str();
    let wanted = [
        "download",
        "perl-doc",
        python,
        "debian-faq",
        "debian-faq-de",
    ];
    output(root, "apt-get", &wanted);
    for package in files(root, r"\.deb$") {
        println!("data: {}", package.rsplit('/').next().unwrap());
        output(root, "dpkg", &["-x", &package, "."]);
    }
    let faq = |name, language, paths, heading| Faq {
        name,
        language,
        entries: files(root, paths)
            .iter()
            .flat_map(|path| entries(path, heading))
            .collect(),
    };
    vec![
        faq(
            "Perl (tuned on)",
            Language::English,
            r"perlfaq\d\.pod$",
            POD,
        ),
        faq("Python", Language::English, r"_sources/faq/.*\.txt$", RST),
        faq("Debian", Language::English, r"FAQ/.*\.en\.html$", HTML),
        faq(
            "Debian, German",
            Language::German,
            r"FAQ/.*\.de\.html$",
            HTML,
        ),
    ]
}

/// Each heading that is a question, with the text up to the next heading.
fn entries(path: &str, heading: &str) -> Vec<Entry> {
    let text = String::from_utf8_lossy_owned(std::fs::read(path).unwrap());
    let tags = Regex::new(r#"(?s)<div class="navfooter".*|<[^>]*>|&\w+;"#).unwrap();
    let plain = |text: &str| match heading {
        HTML => tags.replace_all(text, " ").into_owned(),
        _ => text.to_owned(),
    };
    let headings = Regex::new(heading).unwrap();
    let sections = headings
        .captures_iter(&text)
        .zip(headings.split(&text).skip(1));
    let entry = |(title, body): (regex::Captures<'_>, &str)| {
        let mut answer = plain(body).trim().to_owned();
        answer.truncate(answer.floor_char_boundary(ANSWER_BYTES));
        let question = plain(&title[1]);
        (question.contains('?') && !answer.is_empty()).then_some(Entry { question, answer })
    };
    sections.filter_map(entry).collect()
}

fn files(root: &Path, pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    let found = found.filter(|entry| entry.file_type().is_file());
    let paths = found.map(|entry| entry.path().to_string_lossy().into_owned());
    paths.filter(|path| pattern.is_match(path)).collect()
}

fn output(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let ran = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .output();
    let ran = ran.unwrap_or_else(|error| panic!("this benchmark needs {program}: {error}"));
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    String::from_utf8_lossy_owned(ran.stdout)
}
