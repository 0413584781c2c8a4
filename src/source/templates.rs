//! minijinja templates: strict about undefined names, and bounded in work and output.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior};
use serde::Serialize;

use super::{Diagnostic, Problems, SourceFile, did_you_mean};

const LONGEST_TAG: usize = 4000;

/// The compiler recurses once for each operator in a row, and would overflow the stack.
pub fn check_tags(source: &str) -> Result<(), (String, String)> {
    let has_long = |(open, close): (&str, &str)| {
        let tags = source.split(open).skip(1);
        tags.filter_map(|rest: &str| rest.find(close))
            .any(|length| length > LONGEST_TAG)
    };
    match [("{{", "}}"), ("{%", "%}")].into_iter().any(has_long) {
        true => Err((
            format!("a tag is past the limit of {LONGEST_TAG} bytes"),
            "name its parts with `{% set %}`".to_owned(),
        )),
        false => Ok(()),
    }
}

pub struct Templates {
    environment: Environment<'static>,
    files: HashMap<String, Arc<SourceFile>>,
    max_output: usize,
}

impl Templates {
    pub fn new(fuel: u64, max_output: usize) -> Self {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_fuel(Some(fuel));
        environment.set_recursion_limit(50);
        Self {
            environment,
            files: HashMap::new(),
            max_output,
        }
    }

    /// Adds or replaces a template. One that does not compile is reported and changes nothing.
    pub fn add(&mut self, name: &str, file: Arc<SourceFile>, problems: &mut Problems) {
        if let Err((message, help)) = check_tags(&file.text) {
            return problems.push(Diagnostic::in_file(&file.path, message).help(help));
        }
        match self
            .environment
            .add_template_owned(name.to_owned(), file.text.clone())
        {
            Ok(()) => drop(self.files.insert(name.to_owned(), file)),
            Err(error) => problems.push(diagnostic(&file, &error)),
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// For a template whose values differ from one use to the next, so that no sample would do.
    pub fn check_names(&self, name: &str, known: &[&str], problems: &mut Problems) {
        let Some((template, file)) = self
            .environment
            .get_template(name)
            .ok()
            .zip(self.files.get(name))
        else {
            return;
        };
        let globals: Vec<&str> = self.environment.globals().map(|(name, _)| name).collect();
        for used in template.undeclared_variables(false) {
            if !known.contains(&used.as_str()) && !globals.contains(&used.as_str()) {
                let at = file.text.find(&used).unwrap_or_default();
                let problem = file.error_at(at, format!("`{used}` is not defined"));
                problems.push(problem.help(did_you_mean(&used, known)));
            }
        }
    }

    /// The output has no white space at either end.
    pub fn render(&self, name: &str, values: &impl Serialize) -> Result<String, Diagnostic> {
        let mut output = Bounded {
            bytes: Vec::new(),
            limit: self.max_output,
        };
        let template = self.environment.get_template(name);
        match template.and_then(|template| template.render_captured_to(Serde(values), &mut output))
        {
            Ok(_) => Ok(String::from_utf8_lossy(&output.bytes).trim().to_owned()),
            Err(error) => Err(match self.files.get(error.name().unwrap_or(name)) {
                Some(file) => diagnostic(file, &error),
                None => Diagnostic::in_file(name, error.to_string()),
            }),
        }
    }
}

fn diagnostic(file: &SourceFile, error: &minijinja::Error) -> Diagnostic {
    let span = error.range().unwrap_or(0..0);
    let written = file.text.get(span.clone()).unwrap_or_default();
    let (message, help) = match error.kind() {
        ErrorKind::OutOfFuel => (
            "the template does too much work".to_owned(),
            "shorten its loops, or raise `limits.template_fuel`",
        ),
        ErrorKind::WriteFailure => (
            "the template's output is too long".to_owned(),
            "shorten it, or raise `limits.template_bytes`",
        ),
        ErrorKind::UndefinedError => (
            format!("`{written}` is not defined"),
            "the configuration reference lists each prompt's values",
        ),
        kind => (
            error
                .detail()
                .map_or_else(|| kind.to_string(), str::to_owned),
            "to keep `{{` or `{%` as text, put it between `{% raw %}` and `{% endraw %}`",
        ),
    };
    file.error_at(span.start, message).help(help)
}

struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
