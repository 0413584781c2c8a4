//! What both spellings parse into.

use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Element {
    pub name: String,
    pub attributes: Vec<Attribute>,
    pub text: String,
    pub children: Vec<Element>,
    /// A byte offset into the document.
    pub at: usize,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub value: Value,
    pub at: usize,
}

/// Something wrong with markup, at a byte offset into the document.
#[derive(Clone, Debug)]
pub struct Fault {
    pub at: usize,
    pub message: String,
    /// It has been mended.
    pub is_warning: bool,
}

impl Fault {
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Self {
            at,
            message: message.into(),
            is_warning: false,
        }
    }
}

impl Element {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub fn with_text(self, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { text, ..self }
    }

    pub fn with_children(self, children: impl IntoIterator<Item = Self>) -> Self {
        let children = children.into_iter().collect();
        Self { children, ..self }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.set(name, value);
        self
    }

    /// Null, false and empty text all remove the attribute.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.attributes.retain(|known| known.name != name);
        let (name, value, at) = (name.to_owned(), value.into(), self.at);
        if !is_nothing(&value) {
            self.attributes.push(Attribute { name, value, at });
        }
    }

    pub fn get(&self, name: &str) -> &Value {
        let found = self.attributes.iter().find(|known| known.name == name);
        found.map_or(&Value::Null, |attribute| &attribute.value)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_null()
    }

    /// Empty if it is absent.
    pub fn string(&self, name: &str) -> &str {
        self.get(name).as_str().unwrap_or_default()
    }

    /// Its writer's `note`, and then Ishu's `remark` on its data.
    pub fn notes(&self) -> String {
        let both = [self.string("note"), self.string("remark")].join(" ");
        both.trim().to_owned()
    }

    pub fn list(&self, name: &str) -> &[Value] {
        self.get(name).as_array().map_or(&[], Vec::as_slice)
    }

    pub fn strings(&self, name: &str) -> Vec<String> {
        self.list(name).iter().map(shown).collect()
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> + Clone {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The same name and attributes, with nothing inside.
    pub fn shell(&self) -> Self {
        Self {
            attributes: self.attributes.clone(),
            at: self.at,
            ..Self::new(&self.name)
        }
    }

    /// Itself, and then everything below it.
    pub fn visit(&mut self, look: &mut dyn FnMut(&mut Self)) {
        look(self);
        for child in &mut self.children {
            child.visit(look);
        }
    }
}

pub fn is_nothing(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.trim().is_empty(),
        _ => false,
    }
}

/// A value as a reader would see it.
pub fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(shown).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// A whole number has no point.
pub fn number(figure: f64) -> Value {
    match figure.fract() == 0.0 && figure.abs() < 1e15 {
        true => (figure as i64).into(),
        false => figure.into(),
    }
}

/// The number in `12`, `0.5` or `45%`. Sums of such numbers stay finite.
pub fn figure(text: &str) -> Option<f64> {
    let digits = text.trim().trim_end_matches('%').trim_end();
    digits.parse().ok().filter(|it: &f64| it.abs() < 1e100)
}

/// A number, if it would be shown as this very text.
pub fn cell(text: &str) -> Value {
    let exact = figure(text).map(number).filter(|it| shown(it) == text);
    exact.unwrap_or_else(|| text.into())
}

/// At most `most` characters, the last of which is `…` if any were left out.
pub fn trimmed(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
    }
}
