//! A routine's `steps`: tool calls whose arguments are templates.

use indexmap::IndexMap;
use minijinja::value::Serde;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Routine, Surroundings, quoting};
use crate::policy::addresses_in;
use crate::protocol::{Call, ToolError};
use crate::source::{Node, Problems};
use crate::tools::compact::{cut, plain};
use crate::tools::template::{Scope, Template};

const MOST_ITEMS: usize = 100;

/// One tool call. A routine's steps run side by side, so none sees another's result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepSettings {
    pub tool: String,
    /// Its arguments. Text in them is a template.
    #[serde(default)]
    pub with: IndexMap<String, Value>,
    /// The step is left out unless this expression holds.
    pub when: Option<Value>,
    /// A list. The step runs once for each `item` of it.
    pub each: Option<Value>,
    /// Its failure is a finding like any other, and does not fail a job.
    #[serde(default)]
    pub may_fail: bool,
}

pub struct Step {
    pub name: String,
    pub may_fail: bool,
    pub tool: String,
    with: Shape,
    when: Option<Template>,
    each: Option<Shape>,
}

/// A YAML value whose texts are templates.
enum Shape {
    Fixed(Value),
    Text(Box<Template>),
    List(Vec<Shape>),
    Map(Vec<(String, Shape)>),
}

/// A call, and why it cannot be made if its arguments could not be worked out.
pub struct Planned {
    pub call: Call,
    pub fault: Option<String>,
}

impl Step {
    pub fn compile(
        name: &str,
        node: &Node,
        scope: &Scope,
        around: &Surroundings<'_>,
        problems: &mut Problems,
    ) -> Option<Self> {
        let tool = node.get("tool")?.as_str()?;
        // Such a step may be written for a tool that this config does not have yet.
        let is_guarded = node.given("when").is_some() || node.given("each").is_some();
        if let Err(help) = (around.check_tool)(tool)
            && !is_guarded
        {
            problems.push(
                node.at("tool")
                    .error(format!("no tool is named `{tool}`"))
                    .help(help)
                    .warning(),
            );
        }
        if !name
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_')
        {
            let problem = node.error(format!("a template cannot name the step `{name}`"));
            problems.push(problem.help("use letters, digits and `_`"));
        }
        let mut scope = scope.clone();
        scope
            .names
            .retain(|name| !["steps", "failed", "state"].contains(&name.as_str()));
        let when = node
            .given("when")
            .and_then(|when| condition(when, &scope, problems));
        let each = node
            .given("each")
            .map(|each| Shape::compile(each, &scope, problems));
        scope
            .names
            .extend(each.is_some().then(|| "item".to_owned()));
        let with = node.get("with").filter(|with| with.is_mapping());
        Some(Self {
            name: name.to_owned(),
            may_fail: node
                .given("may_fail")
                .and_then(|flag| flag.decode(problems))
                .unwrap_or(false),
            tool: tool.to_owned(),
            with: with.map_or(Shape::Map(Vec::new()), |with| {
                Shape::compile(with, &scope, problems)
            }),
            when,
            each,
        })
    }

    pub fn addresses(&self) -> Vec<String> {
        let shapes = self.each.iter().chain([&self.with]);
        let texts = shapes.flat_map(Shape::templates).map(Template::fixed_start);
        // What follows a start such as `https://shop.example.com` could still lengthen its host.
        let settled = texts.filter(|(text, is_whole)| *is_whole || text.matches('/').count() > 2);
        settled.flat_map(|(text, _)| addresses_in(&text)).collect()
    }

    pub fn templates(&self) -> Vec<&Template> {
        let shapes = self.each.iter().chain([&self.with]);
        shapes
            .flat_map(Shape::templates)
            .chain(&self.when)
            .collect()
    }

    fn plan(&self, values: &Map<String, Value>) -> Vec<Planned> {
        let planned = |id: String, arguments: Result<Value, ToolError>| Planned {
            call: Call {
                id,
                tool: self.tool.clone(),
                arguments: arguments.as_ref().map_or("{}".to_owned(), Value::to_string),
            },
            fault: arguments.err().map(|error| error.to_string()),
        };
        let items = match self.items(&for_templates(values)) {
            Ok(items) => items,
            Err(error) => return vec![planned(self.name.clone(), Err(error))],
        };
        let mut values = values.clone();
        let each = items.into_iter().enumerate().map(|(position, item)| {
            let id = format!("{}#{position}#{}", self.name, cut(&plain(&item), 200));
            values.insert("item".to_owned(), item);
            let arguments = self.with.fill("", &for_templates(&values));
            planned(id, arguments)
        });
        each.collect()
    }

    /// One for each call.
    fn items(&self, values: &minijinja::Value) -> Result<Vec<Value>, ToolError> {
        if !self
            .when
            .as_ref()
            .map_or(Ok(true), |when| holds(when, values))?
        {
            return Ok(Vec::new());
        }
        match self
            .each
            .as_ref()
            .map(|each| each.fill("", values))
            .transpose()?
        {
            None => Ok(vec![Value::Null]),
            Some(Value::Array(items)) if items.len() <= MOST_ITEMS => Ok(items),
            Some(_) => Err(ToolError::Failed(format!(
                "`each` has to be a list of at most {MOST_ITEMS} items."
            ))),
        }
    }
}

impl Routine {
    pub(in crate::engine) fn plan(&self, values: &Map<String, Value>) -> Vec<Planned> {
        self.steps
            .iter()
            .flat_map(|step| step.plan(values))
            .collect()
    }
}

impl Shape {
    fn compile(node: &Node, scope: &Scope, problems: &mut Problems) -> Self {
        if node.is_mapping() {
            let fields = node
                .entries()
                .map(|(key, field)| (key.to_owned(), Self::compile(field, scope, problems)));
            Self::Map(fields.collect())
        } else if !node.items().is_empty() {
            Self::List(
                node.items()
                    .iter()
                    .map(|item| Self::compile(item, scope, problems))
                    .collect(),
            )
        } else if node.as_str().is_some() {
            let template = Template::compile(node, scope, problems);
            template.map_or(Self::Fixed(Value::Null), |template| {
                Self::Text(Box::new(template))
            })
        } else {
            Self::Fixed(node.decode(problems).unwrap_or_default())
        }
    }

    /// `key` is the argument's name, which says how values are quoted in it.
    fn fill(&self, key: &str, values: &minijinja::Value) -> Result<Value, ToolError> {
        Ok(match self {
            Self::Fixed(value) => value.clone(),
            Self::List(items) => items
                .iter()
                .map(|item| item.fill(key, values))
                .collect::<Result<_, _>>()?,
            Self::Map(fields) => {
                let fields = fields
                    .iter()
                    .map(|(key, field)| Ok((key.clone(), field.fill(key, values)?)));
                let mut fields: Map<String, Value> = fields.collect::<Result<_, ToolError>>()?;
                // So that an optional argument that was left out is left out of the call too.
                fields.retain(|_, value| !value.is_null());
                fields.into()
            }
            Self::Text(template) => match template.evaluate(values).transpose()? {
                Some(value) if !value.is_undefined() && key != "command" => {
                    serde_json::to_value(value).map_err(ToolError::failed)?
                }
                _ => quoting::argument(key, template.pieces(values)?)?.into(),
            },
        })
    }

    fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Text(template) => vec![template],
            Self::List(items) => items.iter().flat_map(Self::templates).collect(),
            Self::Map(fields) => fields
                .iter()
                .flat_map(|(_, field)| field.templates())
                .collect(),
        }
    }
}

/// An expression, written with or without its `{{ }}`.
pub fn condition(node: &Node, scope: &Scope, problems: &mut Problems) -> Option<Template> {
    let written = plain(&node.decode(problems)?);
    let expression = written.trim();
    let expression = expression.strip_circumfix("{{", "}}").unwrap_or(expression);
    Template::compile(
        &node.with_text(format!("{{{{ {expression} }}}}")),
        scope,
        problems,
    )
}

pub fn holds(condition: &Template, values: &minijinja::Value) -> Result<bool, ToolError> {
    let value = condition.evaluate(values);
    Ok(value
        .ok_or_else(|| ToolError::failed("`when` has to be one expression."))??
        .is_true())
}

pub fn for_templates(values: &impl serde::Serialize) -> minijinja::Value {
    Serde(values).into()
}
