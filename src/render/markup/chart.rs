//! A chart's numbers, however they were written, and how they are made to fit.

use indexmap::IndexSet;

use super::labels::distinct;
use super::tree::{Element, Fault, trimmed};

const MOST_SERIES: usize = 12;
/// What Slack's own charts can show.
pub const MOST_POINTS: usize = 20;
const LONGEST_LABEL: usize = 20;
/// Series times categories.
const MOST_CELLS: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub kind: String,
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    pub categories: Vec<String>,
    pub series: Vec<Series>,
    /// What has been left out or changed.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Series {
    pub name: String,
    /// One for each category.
    pub values: Vec<Option<f64>>,
}

impl Series {
    pub fn known(&self) -> impl DoubleEndedIterator<Item = f64> + Clone {
        self.values.iter().flatten().copied()
    }

    fn peak(&self) -> f64 {
        self.known().map(f64::abs).fold(0.0, f64::max)
    }
}

impl Chart {
    /// From a `DataVisualization` whose attributes have been checked.
    pub fn of(element: &Element) -> Result<Self, Fault> {
        let fault = |message: &str| Err(Fault::new(element.at, message));
        let axes = element
            .all("AxisConfig")
            .last()
            .cloned()
            .unwrap_or_default();
        let segments = Element::new("Series")
            .with("name", element.string("title"))
            .with_children(element.all("Segment").cloned());
        let segments = Some(&segments).filter(|it| !it.children.is_empty());
        let written: Vec<&Element> = element.all("Series").chain(segments).collect();
        let listed = axes.strings("categories");
        let mut categories: IndexSet<String> = distinct(listed, usize::MAX).into_iter().collect();
        let count = categories.len();
        let points = written.iter().flat_map(|series| &series.children);
        categories.extend(points.map(|point| point.string("label").to_owned()));
        if written.len() * categories.len() > MOST_CELLS {
            return fault("the chart has over 200,000 points");
        }
        let series = written.iter().map(|it| series(it, &categories, count));
        let chart = Self {
            kind: element.string("type").to_owned(),
            title: element.string("title").to_owned(),
            x_label: axes.string("xLabel").to_owned(),
            y_label: axes.string("yLabel").to_owned(),
            series: series.collect::<Result<_, _>>()?,
            categories: categories.into_iter().collect(),
            notes: Vec::new(),
        };
        let mut known = chart.series.iter().flat_map(Series::known);
        match chart.kind.as_str() {
            _ if known.clone().next().is_none() => fault("the chart has no numbers"),
            "pie" if chart.series.len() > 1 => fault("a pie shows one series"),
            "pie" if !known.any(|value| value > 0.0) => fault("a pie needs a value above zero"),
            _ => {
                drop(known);
                Ok(chart)
            }
        }
    }

    /// Slack's own chart would lose its detail, or show its gaps as zero.
    pub fn needs_drawing(&self) -> bool {
        let is_dense = self.categories.len() > MOST_POINTS;
        self.is_continuous() && (is_dense || (self.kind != "bar" && self.has_gaps()))
    }

    /// Its last categories matter as much as its first, which is not so in a ranking.
    fn is_continuous(&self) -> bool {
        match self.kind.as_str() {
            "bar" => self.categories.iter().all(|label| is_moment(label)) || self.counts_up(),
            kind => kind != "pie",
        }
    }

    /// As the hours of a day do, or the days of a month. Both may start again on the way.
    fn counts_up(&self) -> bool {
        let number = |label: &String| {
            label
                .trim_end_matches(['a', 'p', 'm', 'h', ' '])
                .parse()
                .ok()
        };
        let numbers: Option<Vec<u32>> = self.categories.iter().map(number).collect();
        let follows = |pair: &[u32]| pair[1] <= 1 || pair[1] - 1 == pair[0];
        numbers.is_some_and(|numbers| numbers.windows(2).all(follows))
    }

    fn has_gaps(&self) -> bool {
        self.series.iter().any(|it| it.values.contains(&None))
    }

    /// With at most 12 series, and so many points in each.
    pub fn reduced(mut self, most_points: usize) -> Self {
        let (series, points) = (self.series.len(), self.categories.len());
        if series > MOST_SERIES {
            self.series.sort_by(|a, b| b.peak().total_cmp(&a.peak()));
            self.series.truncate(MOST_SERIES);
            let note = format!("Only the {MOST_SERIES} largest of {series} series are shown.");
            self.notes.push(note);
        }
        if points > most_points && self.is_continuous() {
            self.downsample(points.div_ceil(most_points));
        } else if points > most_points {
            self.categories.truncate(most_points);
            for series in &mut self.series {
                series.values.truncate(most_points);
            }
            let note = format!("Only the first {most_points} of {points} categories are shown.");
            self.notes.push(note);
        }
        self
    }

    /// A mean would hide the spike or the dip that the reader is looking for.
    fn downsample(&mut self, stride: usize) {
        for series in &mut self.series {
            let mean = series.known().sum::<f64>() / series.known().count().max(1) as f64;
            let distance = |value: &f64| (value - mean).abs();
            let extreme = |stretch: &[Option<f64>]| {
                let known = stretch.iter().flatten().copied();
                known.max_by(|a, b| distance(a).total_cmp(&distance(b)))
            };
            series.values = series.values.chunks(stride).map(extreme).collect();
        }
        self.categories = self.categories.iter().step_by(stride).cloned().collect();
        let note = format!("Each point is the most extreme of {stride}.");
        self.notes.push(note);
    }

    /// Within every limit of Slack's `data_visualization` block.
    pub fn native(self) -> Self {
        let mut chart = match self.kind.as_str() {
            "pie" => self.sliced(),
            "bar" => self.without_empty_categories().reduced(MOST_POINTS),
            _ => self.reduced(MOST_POINTS),
        };
        if chart.has_gaps() {
            let note = "Missing values are shown as 0.";
            chart.notes.push(note.to_owned());
        }
        chart.categories = distinct(chart.categories, LONGEST_LABEL);
        let names = chart.series.iter().map(|it| it.name.clone()).collect();
        for (series, name) in chart.series.iter_mut().zip(distinct(names, LONGEST_LABEL)) {
            series.name = name;
        }
        chart
    }

    /// A service with no data must not look like one with no errors.
    fn without_empty_categories(mut self) -> Self {
        let has_data = |at: &usize| self.series.iter().any(|it| it.values[*at].is_some());
        let (kept, empty): (Vec<_>, Vec<_>) = (0..self.categories.len()).partition(has_data);
        let labels = |positions: &[usize]| -> Vec<String> {
            positions
                .iter()
                .map(|at| self.categories[*at].clone())
                .collect()
        };
        let names = trimmed(&labels(&empty).join(", "), 200);
        self.categories = labels(&kept);
        for series in &mut self.series {
            series.values = kept.iter().map(|at| series.values[*at]).collect();
        }
        self.notes
            .extend((!empty.is_empty()).then(|| format!("No data: {names}.")));
        self
    }

    fn sliced(mut self) -> Self {
        let all = self.categories.len();
        let slices = self.categories.into_iter().zip(&self.series[0].values);
        let slices =
            slices.filter_map(|(label, value)| Some((label, value.filter(|it| *it > 0.0)?)));
        let mut slices: Vec<(String, f64)> = slices.collect();
        if slices.len() < all {
            let note = "Values that are not above zero are left out.";
            self.notes.push(note.to_owned());
        }
        if slices.len() > MOST_SERIES {
            slices.sort_by(|a, b| b.1.total_cmp(&a.1));
            let rest = slices.split_off(MOST_SERIES - 1);
            let sum = rest.iter().map(|(_, value)| value).sum();
            slices.push((format!("{} others", rest.len()), sum));
        }
        self.series[0].values = slices.iter().map(|(_, value)| Some(*value)).collect();
        self.categories = slices.into_iter().map(|(label, _)| label).collect();
        self
    }
}

/// Such as `09:00`, `2027-01-04`, `Jan 04` or `Mon 09:00`. A bare number may be a status or a port.
fn is_moment(label: &str) -> bool {
    const NAMES: &str =
        "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun";
    let is_name = |word: &str| NAMES.split(' ').any(|name| name == word);
    let is_figure = |part: &str| part.parse::<u16>().is_ok();
    let parts = label.split([':', '-', '/', ' ']).take(2);
    parts
        .filter(|part| is_figure(part) || is_name(part))
        .count()
        == 2
}

/// `listed` of the categories are those of the `AxisConfig`.
fn series(element: &Element, all: &IndexSet<String>, listed: usize) -> Result<Series, Fault> {
    let given = element.list("values");
    if element.has("values") && given.len() != listed {
        let count = given.len();
        let message = format!("there are {count} values, but `AxisConfig` has {listed} categories");
        return Err(Fault::new(element.at, message));
    }
    let mut values: Vec<Option<f64>> = given.iter().map(|value| value.as_f64()).collect();
    values.resize(all.len(), None);
    for point in &element.children {
        let label = point.string("label");
        let value = &mut values[all.get_index_of(label).unwrap_or_default()];
        if std::mem::replace(value, point.get("value").as_f64()).is_some() {
            return Err(Fault::new(point.at, format!("`{label}` has two values")));
        }
    }
    let name = element.string("name").to_owned();
    Ok(Series { name, values })
}
