//! Reading, listing and searching. Answers hold whole lines: half a secret would not be masked.

use std::io::{self, BufRead, BufReader, Read as _, Write};
use std::path::Path;

use cap_std::fs::File;
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::disk::{open_file, walk};
use super::{Operation, Place};
use crate::protocol::{Effect, ToolError};

/// For one line, and roughly for one answer.
const MOST_BYTES: usize = 1 << 20;
const MOST_ENTRIES: usize = 1000;
const MOST_MATCHES: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    path: String,
    from_line: Option<usize>,
    lines: Option<usize>,
}

impl Operation for Read {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Read a text file";
    const EFFECT: Effect = Effect::Read;

    fn path(&self) -> &str {
        &self.path
    }

    fn carry_out(&self, place: &Place) -> io::Result<Vec<u8>> {
        let mut file = TextFile::open(place, &place.path)?;
        let first = self.from_line.unwrap_or(1).max(1);
        let wanted = self.lines.filter(|count| *count > 0).unwrap_or(usize::MAX);
        let mut answer = Vec::new();
        while file.advance()? {
            if file.number < first {
                continue;
            }
            if file.number - first >= wanted || answer.len() > MOST_BYTES {
                write!(answer, "[More follows from line {}.]", file.number)?;
                break;
            }
            match file.is_too_long {
                true => writeln!(answer, "[Line {} is over 1 MiB long.]", file.number)?,
                false => answer.extend(&file.line),
            }
        }
        if first > file.number.max(1) {
            return Err(io::Error::other(format!(
                "it has only {} lines",
                file.number
            )));
        }
        Ok(answer)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    path: Option<String>,
}

impl Operation for List {
    const NAME: &str = "list_files";
    const DESCRIPTION: &str = "List files at any depth, with sizes,";
    const EFFECT: Effect = Effect::Read;

    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    fn carry_out(&self, place: &Place) -> io::Result<Vec<u8>> {
        place.root.read_dir(Path::new(".").join(&place.path))?;
        let mut answer = Vec::new();
        let mut entries = walk(&place.root, &place.path);
        for (path, kind) in entries.by_ref().take(MOST_ENTRIES) {
            let name = path.to_string_lossy().replace('\n', "\\n");
            match place.root.symlink_metadata(&path) {
                _ if kind.is_dir() => writeln!(answer, "{name}/")?,
                Ok(found) if kind.is_file() => writeln!(answer, "{name} {}", found.len())?,
                _ => writeln!(answer, "{name} (not a regular file)")?,
            }
        }
        if entries.next().is_some() {
            write!(
                answer,
                "[Only the first {MOST_ENTRIES} are listed. Name a subfolder.]"
            )?;
        } else if answer.is_empty() {
            write!(answer, "The folder is empty.")?;
        }
        Ok(answer)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A regex
    pattern: String,
    path: Option<String>,
}

impl Operation for Search {
    const NAME: &str = "search_files";
    const DESCRIPTION: &str = "Find matching lines";
    const EFFECT: Effect = Effect::Read;

    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    fn check(&self) -> Result<(), ToolError> {
        Regex::new(&self.pattern)
            .map(drop)
            .map_err(ToolError::failed)
    }

    fn carry_out(&self, place: &Place) -> io::Result<Vec<u8>> {
        let pattern = Regex::new(&self.pattern).map_err(io::Error::other)?;
        let start = place.root.metadata(Path::new(".").join(&place.path))?;
        let below = walk(&place.root, &place.path).filter(|(_, kind)| kind.is_file());
        let itself = (!start.is_dir()).then(|| place.path.clone());
        let mut answer = Vec::new();
        let (mut matches, mut skipped) = (0, 0);
        for path in itself.into_iter().chain(below.map(|(path, _)| path)) {
            let Ok(mut file) = TextFile::open(place, &path) else {
                skipped += 1;
                continue;
            };
            while file.advance()? {
                let line = file.line.strip_suffix(b"\n").unwrap_or(&file.line);
                let line = line.trim_suffix(b"\r");
                skipped += usize::from(file.is_too_long);
                if file.is_too_long || !pattern.is_match(line) {
                    continue;
                }
                if matches == MOST_MATCHES || answer.len() > MOST_BYTES {
                    write!(answer, "[There are more matches. Narrow the search.]")?;
                    return Ok(answer);
                }
                matches += 1;
                let line = String::from_utf8_lossy(line);
                writeln!(answer, "{}:{}:{line}", path.display(), file.number)?;
            }
        }
        if matches == 0 {
            writeln!(answer, "No line matches.")?;
        }
        if skipped > 0 {
            write!(
                answer,
                "[Not searched: {skipped} binary files or lines over 1 MiB.]"
            )?;
        }
        Ok(answer)
    }
}

/// Reads line by line in bounded memory.
struct TextFile<'a> {
    reader: BufReader<File>,
    place: &'a Place,
    line: Vec<u8>,
    number: usize,
    is_too_long: bool,
}

impl<'a> TextFile<'a> {
    fn open(place: &'a Place, path: &Path) -> io::Result<Self> {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        let mut reader = BufReader::new(open_file(&place.root, path)?);
        let start = reader.fill_buf()?;
        if start.contains(&0) {
            return Err(io::Error::other("it is binary or UTF-16, not UTF-8 text"));
        }
        if start.starts_with(BYTE_ORDER_MARK) {
            reader.consume(BYTE_ORDER_MARK.len());
        }
        Ok(Self {
            reader,
            place,
            line: Vec::new(),
            number: 0,
            is_too_long: false,
        })
    }

    /// Moves to the next line, if there is one.
    fn advance(&mut self) -> io::Result<bool> {
        if self.number.is_multiple_of(1024) && self.place.stop.is_cancelled() {
            return Err(io::Error::other("stopped"));
        }
        self.line.clear();
        let mut bounded = self.reader.by_ref().take(MOST_BYTES as u64);
        let length = bounded.read_until(b'\n', &mut self.line)?;
        self.is_too_long = length == MOST_BYTES && !self.line.ends_with(b"\n");
        if self.is_too_long {
            self.reader.skip_until(b'\n')?;
        }
        self.number += usize::from(length > 0);
        Ok(length > 0)
    }
}
