//! The templates inside a declared tool.
//!
//! A render keeps what the config wrote apart from what an expression gave, so that each place
//! can escape values in its own way. Variables go in afterwards: no template can read one, and no
//! secret is taken for syntax.

mod document;
mod filters;
mod metrics;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, ErrorKind, OutputSpanKind, UndefinedBehavior, Value};

use crate::protocol::ToolError;
use crate::source::{Node, Problems, did_you_mean};

const NAME: &str = "template";

/// Stands on both sides of a variable's number while the template renders.
const MARK: char = '\u{f8fe}';

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    // Services leave fields out, so `{% if body.warnings %}` has to be allowed.
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_recursion_limit(50);
    environment.set_debug(false);
    environment.set_formatter(filters::print);
    filters::add_to(&mut environment);
    environment
});

/// What a template may use.
#[derive(Clone)]
pub struct Scope {
    pub names: Vec<String>,
    /// `limits.template_fuel`
    pub fuel: u64,
}

pub struct Template {
    environment: Environment<'static>,
    source: String,
    variables: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    /// The config's own text, with its variables.
    Written(String),
    /// What an expression gave.
    Value(String),
}

impl Piece {
    pub fn text(&self) -> &str {
        let (Self::Written(text) | Self::Value(text)) = self;
        text
    }
}

impl Template {
    /// A number or a flag counts as its text. One that does not compile is reported.
    pub fn compile(node: &Node, scope: &Scope, problems: &mut Problems) -> Option<Self> {
        let Some((source, variables)) = node.without_variables(|n| format!("{MARK}{n}{MARK}"))
        else {
            let value: serde_json::Value = node.decode(problems)?;
            return Self::new(super::compact::plain(&value), Vec::new(), scope).ok();
        };
        Self::new(source, variables, scope)
            .map_err(|(message, help)| problems.push(node.error(message).help(help)))
            .ok()
    }

    fn new(
        source: String,
        variables: Vec<String>,
        scope: &Scope,
    ) -> Result<Self, (String, String)> {
        if has_a_variable_inside_a_tag(&source) {
            let message = "a variable cannot stand inside `{{ }}` or `{% %}`";
            return Err((message.into(), "move it into the text round them".into()));
        }
        crate::source::check_tags(&source)?;
        let mut environment = ENVIRONMENT.clone();
        environment.set_fuel(Some(scope.fuel));
        let added = environment.add_template_owned(NAME, source.clone());
        let template = added.and_then(|()| environment.get_template(NAME));
        let template = template.map_err(|error| {
            let help =
                "to keep `{{` or `{%` as text, put it between `{% raw %}` and `{% endraw %}`";
            (describe(&error, &source), help.to_owned())
        })?;
        let is_known = |name: &String| {
            scope.names.contains(name) || ENVIRONMENT.globals().any(|(global, _)| global == name)
        };
        let used = template.undeclared_variables(false).into_iter();
        if let Some(unknown) = used.filter(|name| !is_known(name)).min() {
            let help = did_you_mean(&unknown, &scope.names);
            return Err((format!("`{unknown}` is not defined"), help));
        }
        Ok(Self {
            environment,
            source,
            variables,
        })
    }

    /// With nothing escaped.
    pub fn render(&self, values: &Value) -> Result<String, ToolError> {
        Ok(self.pieces(values)?.iter().map(Piece::text).collect())
    }

    /// An expression that printed nothing has no piece.
    pub fn pieces(&self, values: &Value) -> Result<Vec<Piece>, ToolError> {
        let template = self.environment.get_template(NAME);
        let rendered = template.and_then(|template| template.render_with_spans(values));
        let (output, spans) = rendered.map_err(|error| failure(&error, &self.source))?;
        let pieces = spans.iter().map(|span| {
            let text = output.get(span.output_range()).unwrap_or_default();
            match span.kind() {
                OutputSpanKind::Raw => Piece::Written(self.with_variables(text)),
                _ => Piece::Value(text.to_owned()),
            }
        });
        Ok(pieces.collect())
    }

    /// The value with its type, if the whole template is one `{{ expression }}`.
    pub fn evaluate(&self, values: &Value) -> Option<Result<Value, ToolError>> {
        let inner = self.only_expression()?;
        let expression = self.environment.compile_expression(inner);
        let value = expression.and_then(|expression| expression.eval(values));
        Some(value.map_err(|error| failure(&error, inner)))
    }

    pub fn is_one_expression(&self) -> bool {
        self.only_expression().is_some()
    }

    fn only_expression(&self) -> Option<&str> {
        let inner = self.source.trim().strip_circumfix("{{", "}}")?;
        let is_alone = !["{{", "{%", "{#"].iter().any(|tag| inner.contains(tag))
            && inner.matches('{').count() >= inner.matches('}').count();
        // `{{-` trims white space. It is no minus.
        is_alone.then(|| inner.trim_matches(['-', '+']))
    }

    /// For a place where a value that prints nothing would change the meaning.
    pub fn without_empty_values(mut self) -> Self {
        self.environment.set_formatter(filters::print_something);
        self
    }

    /// The text before the first tag, and whether that is all of it.
    pub fn fixed_start(&self) -> (String, bool) {
        let tags = ["{{", "{%", "{#"].iter();
        let first = tags.filter_map(|tag| self.source.find(tag)).min();
        let (start, _) = self.source.split_at(first.unwrap_or(self.source.len()));
        (self.with_variables(start), first.is_none())
    }

    fn with_variables(&self, text: &str) -> String {
        let parts = text.split(MARK).enumerate();
        let filled = parts.map(|(position, part)| {
            let number = part.parse::<usize>().ok().filter(|_| position % 2 == 1);
            let variable = number.and_then(|number| self.variables.get(number));
            variable.map_or(part, String::as_str)
        });
        filled.collect()
    }
}

fn has_a_variable_inside_a_tag(source: &str) -> bool {
    source.match_indices(MARK).any(|(position, _)| {
        let (before, _) = source.split_at(position);
        before.rfind("{{") > before.rfind("}}") || before.rfind("{%") > before.rfind("%}")
    })
}

fn failure(error: &minijinja::Error, source: &str) -> ToolError {
    ToolError::Failed(match (error.kind(), error.detail()) {
        (filters::REFUSAL, Some(detail)) => detail.to_owned(),
        _ => format!("The tool's template failed: {}.", describe(error, source)),
    })
}

fn describe(error: &minijinja::Error, source: &str) -> String {
    let written = error.range().and_then(|range| source.get(range));
    match (error.kind(), written) {
        (ErrorKind::OutOfFuel, _) => {
            "it does too much work; ask for less, or raise `limits.template_fuel`".to_owned()
        }
        (ErrorKind::UndefinedError, Some(written)) => format!("`{written}` is not defined"),
        (kind, _) => error.detail().map_or(kind.to_string(), str::to_owned),
    }
}
