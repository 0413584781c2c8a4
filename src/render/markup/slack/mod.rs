//! Checked and fitted elements as Slack's blocks.

mod controls;
mod data;
mod reading;

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

pub use controls::Control;
pub use reading::elements;

use super::tree::Element;
use super::{fit, inline, readable};
use crate::render::draw::Picture;
use crate::render::piece::{Body, Piece};
use crate::render::spans::{self, Style};
use crate::render::text::escape_mrkdwn;

/// What a message shows besides its markup.
#[derive(Default)]
pub struct Live {
    /// Names the message in the clicks on its polls.
    pub key: String,
    /// The votes for each option, by poll.
    pub tallies: BTreeMap<String, Vec<u64>>,
    /// The Slack file of each picture that has been uploaded, by the picture's id.
    pub files: HashMap<String, String>,
}

/// Numbers the controls of one document, so that the same markup always gets the same ids.
pub struct Builder<'a> {
    live: &'a Live,
    controls: usize,
    polls: usize,
    /// Those that would be shown if they were uploaded.
    pub pictures: Vec<Picture>,
}

impl<'a> Builder<'a> {
    pub fn new(live: &'a Live) -> Self {
        Self {
            live,
            controls: 0,
            polls: 0,
            pictures: Vec::new(),
        }
    }

    pub fn pieces(&mut self, element: &Element) -> Vec<Piece> {
        let mut blocks = match element.name.as_str() {
            "Table" => return data::table(element),
            "Container" => return self.container(element),
            "DataVisualization" => self.chart(element),
            "Poll" => self.poll(element),
            _ => vec![self.block(element)],
        };
        blocks.extend(note(&element.notes()));
        let weight = match element.name.as_str() {
            // Only a few of its points are sent.
            "DataVisualization" => fit::weight(element).min(4000),
            _ => fit::weight(element),
        };
        let plain = readable::markdown(element);
        vec![piece(blocks, gist(element), plain, weight)]
    }

    fn block(&mut self, element: &Element) -> Value {
        let children = element.children.iter();
        match element.name.as_str() {
            "Header" => json!({"type": "header", "text": plain_text(&element.text)}),
            "Context" => json!({"type": "context", "elements": [markdown(&element.text)]}),
            "Section" => self.section(element),
            "List" => list(element),
            "Image" => {
                let mut image = image(element.string("src"), element.string("alt"));
                put(&mut image, "title", element.string("title"), plain_text);
                image
            }
            "Actions" => {
                let controls: Vec<Value> = children.map(|it| self.control(it)).collect();
                json!({"type": "actions", "elements": controls})
            }
            "DataTable" => data::data_table(element),
            "Card" => self.card(element),
            "Carousel" => {
                let cards: Vec<Value> = children.map(|it| self.card(it)).collect();
                json!({"type": "carousel", "elements": cards})
            }
            _ => json!({"type": "divider"}),
        }
    }

    fn section(&mut self, element: &Element) -> Value {
        let mut section = json!({"type": "section"});
        put(&mut section, "text", &element.text, markdown);
        let mut fields = Vec::new();
        for child in &element.children {
            match child.name.as_str() {
                "Field" => fields.push(field(child)),
                "Image" => section["accessory"] = image(child.string("src"), child.string("alt")),
                _ => section["accessory"] = self.control(child),
            }
        }
        if !fields.is_empty() {
            section["fields"] = fields.into();
        }
        section
    }

    fn card(&mut self, element: &Element) -> Value {
        let (title, subtitle) = (element.string("title"), element.string("subtitle"));
        let mut card = json!({"type": "card", "title": plain_text(title)});
        put(&mut card, "subtitle", subtitle, plain_text);
        put(&mut card, "body", &element.text, markdown);
        if element.has("image") {
            card["hero_image"] = image(element.string("image"), title);
        } else if element.has("banner")
            && let Some(banner) = self.drawn(Picture::banner(title, subtitle))
        {
            card["hero_image"] = banner;
        }
        if !element.children.is_empty() {
            let buttons = element.children.iter().map(|it| self.control(it));
            card["actions"] = buttons.collect();
        }
        card
    }

    /// As many boxes as its contents need, each with the title.
    fn container(&mut self, element: &Element) -> Vec<Piece> {
        let (mut boxes, mut held) = (Vec::new(), Vec::<Piece>::new());
        for next in element.children.iter().flat_map(|it| self.pieces(it)) {
            let sum = |of: fn(&Piece) -> usize| held.iter().chain([&next]).map(of).sum::<usize>();
            let is_full = fit::overfills(sum(Piece::blocks), sum(|piece| piece.weight))
                || sum(|piece| piece.count("table")) > 1;
            if is_full && !held.is_empty() {
                boxes.push(boxed(element, std::mem::take(&mut held)));
            }
            held.push(next);
        }
        boxes.push(boxed(element, held));
        boxes
    }

    /// Its image, if it has been uploaded.
    fn drawn(&mut self, picture: Picture) -> Option<Value> {
        let image = self.live.files.get(&picture.id).map(
            |file| json!({"type": "image", "slack_file": {"id": file}, "alt_text": picture.description()}),
        );
        self.pictures.push(picture);
        image
    }
}

fn boxed(element: &Element, held: Vec<Piece>) -> Piece {
    let title = element.string("title");
    let weight = title.len() + held.iter().map(|piece| piece.weight).sum::<usize>();
    let texts = held.iter().map(|piece| piece.plain.clone());
    let plain = readable::paragraphs([title.to_owned()].into_iter().chain(texts).collect());
    let blocks: Vec<Value> = held.into_iter().flat_map(Piece::into_blocks).collect();
    let mut container =
        json!({"type": "container", "title": plain_text(title), "child_blocks": blocks});
    if element.has("collapsed") {
        container["is_collapsible"] = true.into();
        container["default_collapsed"] = true.into();
    }
    piece(vec![container], title.to_owned(), plain, weight)
}

fn piece(blocks: Vec<Value>, words: String, plain: String, weight: usize) -> Piece {
    let body = Body::Blocks { blocks, words };
    Piece {
        body,
        plain,
        weight,
    }
}

/// What a notification says of it.
fn gist(element: &Element) -> String {
    let titles = ["title", "caption", "question", "alt"].map(|name| element.string(name));
    let mut own = titles.into_iter().chain([element.text.as_str()]);
    match (own.find(|it| !it.is_empty()), element.children.first()) {
        (Some(words), _) => spans::plain(&inline::spans(words, Style::default())),
        (None, Some(child)) => gist(child),
        (None, None) => "—".to_owned(),
    }
}

fn list(element: &Element) -> Value {
    let item = |item: &Element| spans::section(&inline::spans(&item.text, Style::default()));
    let items: Vec<Value> = element.children.iter().map(item).collect();
    let mut list = json!({"type": "rich_text_list", "style": "bullet", "elements": items});
    if element.has("ordered") {
        list["style"] = "ordered".into();
        if let Some(start) = element.get("start").as_u64() {
            list["offset"] = (start - 1).into();
        }
    }
    spans::rich_text(vec![list])
}

fn field(field: &Element) -> Value {
    let value = inline::mrkdwn(&field.text);
    match field.string("label") {
        "" => mrkdwn(value),
        label => mrkdwn(format!("*{}*\n{value}", escape_mrkdwn(label))),
    }
}

fn note(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| json!({"type": "context", "elements": [plain_text(text)]}))
}

fn image(url: &str, alt: &str) -> Value {
    json!({"type": "image", "image_url": url, "alt_text": alt})
}

/// Slack refuses empty text.
fn put(block: &mut Value, key: &str, text: &str, wrap: fn(&str) -> Value) {
    if !text.is_empty() {
        block[key] = wrap(text);
    }
}

fn plain_text(text: &str) -> Value {
    json!({"type": "plain_text", "text": text})
}

fn markdown(text: &str) -> Value {
    mrkdwn(inline::mrkdwn(text))
}

/// Without `verbatim`, Slack would turn a bare `@name` into a ping.
fn mrkdwn(text: String) -> Value {
    json!({"type": "mrkdwn", "text": text, "verbatim": true})
}
