//! Block Kit back into elements. What markup cannot say is an error, never a silent loss.

use serde_json::Value;

use super::controls::{BALLOT, POLL, SPEECH, TALLY};
use crate::render::markup::inline;
use crate::render::markup::tree::{Element, cell};
use crate::render::spans::{self, Span, Style};

type Read<Found> = Result<Found, String>;

pub fn elements(blocks: &[Value]) -> Read<Vec<Element>> {
    let mut found: Vec<Element> = Vec::new();
    for block in blocks {
        if let Some(lost) = unsayable(block) {
            return Err(format!("markup cannot say {lost}"));
        }
        let id = string(&block["block_id"]);
        if id.starts_with(POLL) {
            let question = found.pop_if(|last| last.name == "Section");
            found.push(poll(block, question.unwrap_or_default()));
        } else if block["type"] == "rich_text" {
            found.extend(each(&block["elements"], rich_part)?);
        } else if !id.starts_with(TALLY) {
            found.push(element(block)?);
        }
    }
    Ok(found)
}

fn unsayable(value: &Value) -> Option<&'static str> {
    let has_token = |text: &str| ["<@", "<#", "<!"].iter().any(|it| text.contains(it));
    match value {
        Value::Array(items) => items.iter().find_map(unsayable),
        Value::Object(_) if value["type"] == "mrkdwn" => {
            has_token(string(&value["text"])).then_some("a mention, a channel or a date")
        }
        Value::Object(fields) if fields.contains_key("attachments") => Some("`attachments`"),
        Value::Object(fields) if fields.keys().any(|key| key.ends_with("icon")) => Some("an icon"),
        Value::Object(fields) => fields.values().find_map(unsayable),
        _ => None,
    }
}

fn element(block: &Value) -> Read<Element> {
    let text = |key: &str| string(&block[key]["text"]);
    Ok(match string(&block["type"]) {
        "header" => Element::new("Header").with_text(text("text")),
        "divider" => Element::new("Divider"),
        "section" => {
            let mut children: Vec<Element> = items(&block["fields"]).iter().map(field).collect();
            children.extend(block.get("accessory").map(element).transpose()?);
            let section = Element::new("Section").with_text(markdown(&block["text"]));
            section.with_children(children)
        }
        "context" => {
            let part = |part: &Value| match part["text"].is_string() {
                true => Ok(markdown(part)),
                false => unsupported(part),
            };
            Element::new("Context").with_text(each(&block["elements"], part)?.join(" "))
        }
        "image" if block["image_url"].is_string() => Element::new("Image")
            .with("src", string(&block["image_url"]))
            .with("alt", string(&block["alt_text"]))
            .with("title", text("title")),
        "actions" => Element::new("Actions").with_children(each(&block["elements"], element)?),
        "button" if block["url"].is_null() => {
            let label = text("text").strip_prefix(SPEECH).unwrap_or(text("text"));
            let is_ours = text("text").starts_with(SPEECH) && block["confirm"].is_object();
            let say = block["value"].as_str().filter(|_| is_ours);
            Element::new("Button").with("say", say).with_text(label)
        }
        "button" => return Err("a button cannot open an address; use a link".to_owned()),
        "static_select" => Element::new("Select")
            .with("placeholder", text("placeholder"))
            .with_children(items(&block["options"]).iter().map(option)),
        "table" => Element::new("Table").with_children(each(&block["rows"], row)?),
        "data_table" => Element::new("DataTable")
            .with("caption", string(&block["caption"]))
            .with("pageSize", block["page_size"].clone())
            .with_children(each(&block["rows"], row)?),
        "data_visualization" => chart(&block["chart"], string(&block["title"])),
        "card" => {
            let texts = [markdown(&block["body"]), markdown(&block["subtext"])];
            Element::new("Card")
                .with("title", words(&block["title"]))
                .with("subtitle", words(&block["subtitle"]))
                .with("image", string(&block["hero_image"]["image_url"]))
                .with("banner", block["hero_image"]["slack_file"].is_object())
                .with_text(texts.join("\n").trim())
                .with_children(each(&block["actions"], element)?)
        }
        "carousel" => Element::new("Carousel").with_children(each(&block["elements"], element)?),
        "container" => Element::new("Container")
            .with("title", text("title"))
            .with("collapsed", block["is_collapsible"] == true)
            .with_children(elements(items(&block["child_blocks"]))?),
        _ => return unsupported(block),
    })
}

fn poll(block: &Value, question: Element) -> Element {
    let controls = items(&block["elements"]);
    let options = match controls {
        [radio] => items(&radio["options"]),
        buttons => buttons,
    };
    let poll = Element::new("Poll").with("question", question.text);
    poll.with_children(options.iter().map(option))
}

fn option(option: &Value) -> Element {
    let text = string(&option["text"]["text"]);
    Element::new("Option").with_text(text.trim_prefix(BALLOT))
}

fn field(field: &Value) -> Element {
    let labelled = string(&field["text"]).strip_prefix('*');
    let halves = labelled.and_then(|rest| rest.split_once("*\n"));
    match halves.filter(|(label, _)| !label.contains('\n')) {
        Some((label, value)) => Element::new("Field")
            .with("label", inline::unescaped(label))
            .with_text(inline::from_mrkdwn(value)),
        None => Element::new("Field").with_text(markdown(field)),
    }
}

fn row(row: &Value) -> Read<Element> {
    let value = |found: &Value| match found["text"].as_str() {
        Some(" ") => Ok("".into()),
        Some(text) => Ok(cell(text)),
        None if found["type"] == "rich_text" => {
            let parts = each(&found["elements"], |part| each(&part["elements"], span))?;
            Ok(cell(&spans::plain(&parts.concat())))
        }
        None => unsupported(found),
    };
    Ok(Element::new("Row").with("cells", each(row, value)?))
}

fn chart(chart: &Value, title: &str) -> Element {
    let axes = &chart["axis_config"];
    let series = |series: &Value| {
        let value = |category: &Value| {
            let mut points = items(&series["data"]).iter();
            let point = points.find(|point| point["label"] == *category);
            point.map_or(Value::Null, |point| point["value"].clone())
        };
        let values: Value = items(&axes["categories"]).iter().map(value).collect();
        let named = Element::new("Series").with("name", series["name"].clone());
        named.with("values", values)
    };
    let segment = |segment: &Value| {
        Element::new("Segment")
            .with("label", segment["label"].clone())
            .with("value", segment["value"].clone())
    };
    let mut children: Vec<Element> = items(&chart["series"]).iter().map(series).collect();
    children.extend(items(&chart["segments"]).iter().map(segment));
    children.extend(axes.is_object().then(|| {
        Element::new("AxisConfig")
            .with("categories", axes["categories"].clone())
            .with("xLabel", axes["x_label"].clone())
            .with("yLabel", axes["y_label"].clone())
    }));
    Element::new("DataVisualization")
        .with("type", chart["type"].clone())
        .with("title", title)
        .with_children(children)
}

fn rich_part(part: &Value) -> Read<Element> {
    let text = |section: &Value| -> Read<String> {
        let spans = each(&section["elements"], span)?;
        Ok(spans.into_iter().map(inline::from_span).collect())
    };
    match string(&part["type"]) {
        "rich_text_section" | "rich_text_quote" => {
            Ok(Element::new("Section").with_text(text(part)?))
        }
        "rich_text_preformatted" => {
            Ok(Element::new("Section").with_text(format!("```\n{}\n```", text(part)?)))
        }
        "rich_text_list" => {
            let item = |item: &Value| Ok(Element::new("Item").with_text(text(item)?));
            let start = part["offset"].as_u64().map(|it| it.saturating_add(1));
            Ok(Element::new("List")
                .with("ordered", part["style"] == "ordered")
                .with("start", start)
                .with_children(each(&part["elements"], item)?))
        }
        _ => unsupported(part),
    }
}

fn span(leaf: &Value) -> Read<Span> {
    let is = |style: &str| leaf["style"][style] == true;
    let url = leaf["url"].as_str().map(str::to_owned);
    let text = match (leaf["text"].as_str(), string(&leaf["type"])) {
        (Some(text), _) => text.to_owned(),
        (_, "link") => url.clone().unwrap_or_default(),
        (_, "emoji") => format!(":{}:", string(&leaf["name"])),
        _ => return unsupported(leaf),
    };
    let style = Style {
        bold: is("bold"),
        italic: is("italic"),
        strike: is("strike"),
        code: is("code"),
    };
    Ok(Span { text, style, url })
}

fn markdown(text: &Value) -> String {
    match string(&text["type"]) {
        "mrkdwn" => inline::from_mrkdwn(string(&text["text"])),
        _ => string(&text["text"]).to_owned(),
    }
}

/// Without its styles.
fn words(text: &Value) -> String {
    match string(&text["type"]) {
        "mrkdwn" => spans::plain(&inline::spans(&markdown(text), Style::default())),
        _ => markdown(text),
    }
}

fn each<Found>(list: &Value, read: impl Fn(&Value) -> Read<Found>) -> Read<Vec<Found>> {
    items(list).iter().map(read).collect()
}

fn unsupported<Found>(value: &Value) -> Read<Found> {
    let kind = &value["type"];
    Err(format!(
        "no component stands for this {kind} block or element"
    ))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
