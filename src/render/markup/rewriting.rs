//! What the engine changes in an answer's markup before it is sent.

use std::borrow::Cow;

use serde_json::Value;

use super::binding::{self, Grid};
use super::tree::{self, Element};
use super::{fences, readable, registry};

/// The tables of the result with this handle, or why there are none.
pub type Source<'a> = &'a mut dyn FnMut(&str) -> Result<Vec<Grid>, String>;

/// With the data of each `from` written in. What cannot be filled gives way to a line that says so.
pub fn bound(markdown: &str, mut source: Source<'_>) -> String {
    with_each_bindable(markdown, |element| {
        if let Err(cause) = fill(element, &mut source) {
            let title = element.string("title").to_owned() + element.string("caption");
            let subject = if title.is_empty() {
                "The table"
            } else {
                &title
            };
            let text = format!("{subject} cannot be shown: {cause}.").replace("](", "] (");
            *element = Element::new("Context").with_text(text);
        }
    })
}

/// Without whatever could not be filled.
pub fn only_bindable(markdown: &str, mut source: Source<'_>) -> String {
    fences::rewritten(markdown, |roots| {
        roots.retain(|root| {
            let mut is_filled = true;
            each_bindable(&mut root.clone(), |it| {
                if let Err(cause) = fill(it, &mut source) {
                    tracing::warn!("leaving out a `{}`: {cause}", it.name);
                    is_filled = false;
                }
            });
            is_filled
        });
        true
    })
}

/// Why the first element that cannot be filled cannot.
pub fn first_lack(markdown: &str, mut source: Source<'_>) -> Option<String> {
    let mut lack = None;
    with_each_bindable(markdown, |element| {
        lack = lack.take().or_else(|| fill(element, &mut source).err());
    });
    lack
}

/// Changes its text and strings as a reader would see them, with references and escapes read.
pub fn with_each_text(markdown: &str, change: &dyn Fn(&str) -> Cow<'_, str>) -> String {
    fences::rewritten(markdown, |roots| {
        let mut has_changed = false;
        let mut apply = |text: &mut String| {
            if let Cow::Owned(changed) = change(text) {
                *text = changed;
                has_changed = true;
            }
        };
        for root in roots {
            root.visit(&mut |element| {
                apply(&mut element.text);
                for attribute in &mut element.attributes {
                    each_string(&mut attribute.value, &mut apply);
                }
            });
        }
        has_changed
    })
}

fn each_string(value: &mut Value, look: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => look(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, look)),
        _ => {}
    }
}

/// As it was before `bound`.
pub fn unbound(markdown: &str) -> String {
    with_each_bindable(markdown, binding::unbind)
}

/// The handles that it takes data from.
pub fn handles(markdown: &str) -> Vec<String> {
    let mut handles = Vec::new();
    for mut root in fences::fences(markdown).flat_map(|it| it.parse().unwrap_or_default()) {
        each_bindable(&mut root, |it| handles.push(it.string("from").to_owned()));
    }
    handles.sort();
    handles.dedup();
    handles
}

pub fn fill(element: &mut Element, source: &mut Source<'_>) -> Result<(), String> {
    let handle = element.string("from").to_owned();
    binding::unbind(element);
    let filled = source(&handle).and_then(|grids| binding::bind(element, &grids));
    filled.map_err(|cause| format!("there is no data in `{handle}`, since {cause}"))
}

pub fn each_bindable(root: &mut Element, mut look: impl FnMut(&mut Element)) {
    root.visit(&mut |element| {
        let takes_data =
            |it: &registry::Component| it.attributes.iter().any(|it| it.name == "from");
        if element.has("from") && registry::find(&element.name).is_some_and(takes_data) {
            look(element);
        }
    });
}

fn with_each_bindable(markdown: &str, mut change: impl FnMut(&mut Element)) -> String {
    fences::rewritten(markdown, |roots| {
        let mut has_changed = false;
        for root in roots {
            each_bindable(root, |element| {
                change(element);
                has_changed = true;
            });
        }
        has_changed
    })
}

/// The addresses of its images.
pub fn images(markdown: &str) -> Vec<String> {
    let mut urls = Vec::new();
    for mut root in fences::fences(markdown).flat_map(|it| it.parse().unwrap_or_default()) {
        root.visit(&mut |it| urls.extend(["src", "image"].map(|name| it.string(name).to_owned())));
    }
    urls
}

/// Slack fetches an image unasked, so one at an address that may not be sent to becomes a link.
pub fn with_images_from(markdown: &str, may_fetch: &mut dyn FnMut(&str) -> bool) -> String {
    fences::rewritten(markdown, |roots| {
        let mut has_changed = false;
        let mut is_refused = |element: &Element, attribute: &str| {
            let url = tree::shown(element.get(attribute));
            let is_refused = !url.is_empty() && !may_fetch(&url);
            has_changed |= is_refused;
            is_refused
        };
        let mut top = Element::default().with_children(std::mem::take(roots));
        top.visit(&mut |parent| {
            let name = if parent.name == "Section" {
                "Field"
            } else {
                "Section"
            };
            for child in &mut parent.children {
                if is_refused(child, "src") {
                    let link = readable::link(child.string("alt"), child.string("src"));
                    *child = Element::new(name).with_text(link);
                } else if is_refused(child, "image") {
                    child.set("image", Value::Null);
                    child.set("banner", true);
                }
            }
        });
        *roots = top.children;
        has_changed
    })
}
