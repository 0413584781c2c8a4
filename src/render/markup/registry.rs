//! Every component. The parser, the checks, the manual and `block_info` all read this list.

pub struct Component {
    pub name: &'static str,
    pub summary: &'static str,
    pub stands_alone: bool,
    pub attributes: &'static [Rule],
    /// What the text inside it may be. Its name is unused.
    pub text: Option<Rule>,
    pub children: &'static [&'static str],
    /// In `pug`. Only those that stand alone have one.
    pub example: &'static str,
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    pub kind: Kind,
    pub is_required: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Plain text, trimmed to so many characters.
    Label(usize),
    /// Plain text of at most so many characters, which trimming would falsify.
    Exact(usize),
    /// Inline Markdown of at most so many characters.
    Markdown(usize),
    /// Inline Markdown, split over as many blocks as it needs.
    Prose,
    Choice(&'static [&'static str]),
    Address,
    Number,
    Flag,
    Texts,
    Numbers,
}

use Kind::{Address, Choice, Exact, Flag, Label, Markdown, Number, Numbers, Prose, Texts};

const fn needs(name: &'static str, kind: Kind) -> Rule {
    Rule {
        name,
        kind,
        is_required: true,
    }
}

const fn may(name: &'static str, kind: Kind) -> Rule {
    Rule {
        is_required: false,
        ..needs(name, kind)
    }
}

const PART: Component = Component {
    name: "",
    summary: "",
    stands_alone: false,
    attributes: &[],
    text: None,
    children: &[],
    example: "",
};
const BLOCK: Component = Component {
    stands_alone: true,
    ..PART
};
const FROM: Rule = may("from", Exact(200));
const NOTE: Rule = may("note", Label(500));
const REMARK: Rule = may("remark", Label(500));
const COLUMNS: Rule = may("columns", Texts);

pub fn find(name: &str) -> Option<&'static Component> {
    COMPONENTS.iter().find(|component| component.name == name)
}

pub static COMPONENTS: &[Component] = &[
    Component {
        name: "Header",
        summary: "A large title.",
        text: Some(needs("", Label(150))),
        example: "Header Deploy 412",
        ..BLOCK
    },
    Component {
        name: "Section",
        summary: "Text, fields in two columns, and a button, select or image beside them. Several go below.",
        text: Some(may("", Prose)),
        children: &["Field", "Button", "Select", "Image"],
        example: "Section **api** is degraded\n  Field(label=\"Errors\") 4.2%\n  Field(label=\"p99\") 1.8 s",
        ..BLOCK
    },
    Component {
        name: "Field",
        summary: "A value under a bold label.",
        attributes: &[may("label", Label(60))],
        text: Some(needs("", Markdown(1600))),
        ..PART
    },
    Component {
        name: "Context",
        summary: "Small grey text.",
        text: Some(needs("", Prose)),
        example: "Context From [the dashboard](https://example.com/d/api)",
        ..BLOCK
    },
    Component {
        name: "Divider",
        summary: "A line.",
        example: "Divider",
        ..BLOCK
    },
    Component {
        name: "List",
        summary: "Bullets, or numbers.",
        attributes: &[may("ordered", Flag), may("start", Number)],
        children: &["Item"],
        example: "List(ordered)\n  Item Drain `web-1`\n  Item Restart **nginx**",
        ..BLOCK
    },
    Component {
        name: "Item",
        summary: "One entry of a list.",
        text: Some(needs("", Markdown(2000))),
        ..PART
    },
    Component {
        name: "Image",
        summary: "A picture. It becomes a link unless the config or the asker has named its host.",
        attributes: &[
            needs("src", Address),
            needs("alt", Label(500)),
            may("title", Label(500)),
        ],
        example: "Image(src=\"https://example.com/cpu.png\" alt=\"CPU over a day\")",
        ..BLOCK
    },
    Component {
        name: "Actions",
        summary: "A row of buttons and selects.",
        children: &["Button", "Select"],
        example: "Actions\n  Button Show the logs\n  Button(say=\"Compare with the same hour yesterday\") Compare",
        ..BLOCK
    },
    Component {
        name: "Button",
        summary: "Sends its text as a message from whoever clicks. With `say`, it shows them that message and sends it instead. It approves nothing.",
        attributes: &[may("say", Exact(300))],
        text: Some(needs("", Exact(72))),
        example: "Button Show the logs",
        ..BLOCK
    },
    Component {
        name: "Select",
        summary: "A menu of up to 100 options. The chosen one is sent as a message from whoever chooses.",
        attributes: &[may("placeholder", Label(150))],
        children: &["Option"],
        example: "Select(placeholder=\"Which service?\")\n  Option Look at api\n  Option Look at web",
        ..BLOCK
    },
    Component {
        name: "Option",
        summary: "One choice.",
        text: Some(needs("", Exact(72))),
        ..PART
    },
    Component {
        name: "Table",
        summary: "Rows, of which the first is the header, or the `columns` of the result `from`.",
        attributes: &[FROM, COLUMNS, NOTE, REMARK],
        children: &["Row"],
        example: "Table\n  Row(cells=[\"Host\",\"Disk %\"])\n  Row(cells=[\"web-1\",91])\n  Row(cells=[\"web-2\",48])",
        ..BLOCK
    },
    Component {
        name: "DataTable",
        summary: "A table of up to 200 rows and 20 columns that readers can sort and page.",
        attributes: &[
            needs("caption", Label(150)),
            may("pageSize", Number),
            FROM,
            COLUMNS,
            NOTE,
            REMARK,
        ],
        children: &["Row"],
        example: "DataTable(caption=\"Slow routes\" pageSize=10)\n  Row(cells=[\"Route\",\"p99\"])\n  Row(cells=[\"/search\",2.4])\n  Row(cells=[\"/login\",0.9])",
        ..BLOCK
    },
    Component {
        name: "Row",
        summary: "One row, as `cells` or as children.",
        attributes: &[may("cells", Texts)],
        children: &["Cell"],
        ..PART
    },
    Component {
        name: "Cell",
        summary: "Plain text.",
        text: Some(may("", Label(3000))),
        ..PART
    },
    Component {
        name: "DataVisualization",
        summary: "A chart of up to 12 series, or of the result `from`. There, `y` names the columns to plot, `x` those that label them, and `by` one whose values each get a series.",
        attributes: &[
            needs("type", Choice(&["bar", "line", "area", "pie"])),
            needs("title", Label(50)),
            FROM,
            may("x", Texts),
            may("y", Texts),
            may("by", Exact(200)),
            NOTE,
            REMARK,
        ],
        children: &["Series", "AxisConfig", "Segment"],
        example: "DataVisualization(type=\"bar\" title=\"Errors by service\")\n  Series(name=\"api\" values=[12,30,7])\n  Series(name=\"web\" values=[3,5,4])\n  AxisConfig(categories=[\"Mon\",\"Tue\",\"Wed\"] xLabel=\"Day\" yLabel=\"Errors\")",
        ..BLOCK
    },
    Component {
        name: "Series",
        summary: "One value for each category, with `null` for a gap, or labelled children.",
        attributes: &[needs("name", Label(200)), may("values", Numbers)],
        children: &["SeriesRow"],
        ..PART
    },
    Component {
        name: "SeriesRow",
        summary: "One point.",
        attributes: &[needs("label", Label(200)), may("value", Number)],
        ..PART
    },
    Component {
        name: "AxisConfig",
        summary: "The categories in order, and the titles of the axes.",
        attributes: &[
            may("categories", Texts),
            may("xLabel", Label(50)),
            may("yLabel", Label(50)),
        ],
        ..PART
    },
    Component {
        name: "Segment",
        summary: "One slice of a pie.",
        attributes: &[needs("label", Label(200)), needs("value", Number)],
        ..PART
    },
    Component {
        name: "Card",
        summary: "A title, a short text and up to three buttons. `banner` draws the title as its picture.",
        attributes: &[
            needs("title", Label(150)),
            may("subtitle", Label(150)),
            may("image", Address),
            may("banner", Flag),
        ],
        text: Some(may("", Markdown(200))),
        children: &["Button"],
        example: "Card(title=\"db-1\" subtitle=\"Primary\") Disk is **91%** full\n  Button What is using it?",
        ..BLOCK
    },
    Component {
        name: "Carousel",
        summary: "Cards side by side.",
        children: &["Card"],
        example: "Carousel\n  Card(title=\"web-1\") Healthy\n  Card(title=\"web-2\") Draining",
        ..BLOCK
    },
    Component {
        name: "Container",
        summary: "A titled box, which may start `collapsed`.",
        attributes: &[needs("title", Label(150)), may("collapsed", Flag)],
        children: &[
            "Header", "Section", "Context", "Divider", "List", "Image", "Actions", "Button",
            "Select", "Table",
        ],
        example: "Container(title=\"Evidence\" collapsed)\n  Section The errors began at 09:14.\n  Context From the api's log",
        ..BLOCK
    },
    Component {
        name: "Poll",
        summary: "Two to ten options. Each person has one vote, and may change it.",
        attributes: &[needs("question", Exact(300))],
        children: &["Option"],
        example: "Poll(question=\"When do we upgrade?\")\n  Option Tuesday\n  Option Thursday\n  Option Next week",
        ..BLOCK
    },
];
