//! Coverage reports: lcov and Cobertura.

use std::{collections::BTreeMap, io::BufRead, path::Path};

use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};

use super::{Origin, decode, open, unreadable};

/// By path from the repository's root.
pub type Covered = BTreeMap<String, File>;

#[derive(Default)]
pub struct File {
    /// Each line of code, and whether it ran.
    pub lines: BTreeMap<u32, bool>,
    /// By first line. Empty where the report names none.
    pub functions: BTreeMap<u32, Function>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub last_line: Option<u32>,
    pub ran: bool,
}

impl File {
    /// A generic function is listed once for each of its instances, all on one line.
    fn add(&mut self, first: u32, function: Function) {
        let ran = function.ran;
        self.functions.entry(first).or_insert(function).ran |= ran;
    }
}

/// Adds a report, in either format, to what others have shown.
pub fn read(file: &Path, root: &Path, workdir: &Path, covered: &mut Covered) -> Result<(), String> {
    let mut text = decode(open(file)?.0).map_err(unreadable)?;
    let origin = &mut Origin::new(root, workdir);
    match text.fill_buf().map_err(unreadable)?.trim_ascii_start().first() {
        Some(b'<') => cobertura(text, origin, covered),
        _ => lcov(text, origin, covered),
    }
}

fn is_hit(count: &str) -> bool {
    count.trim().parse::<f64>().is_ok_and(|count| count > 0.0)
}

fn lcov(text: impl BufRead, origin: &mut Origin, covered: &mut Covered) -> Result<(), String> {
    // First and last line, by name, or in newer reports by index. Functions may share a name.
    let mut spans: BTreeMap<String, std::collections::VecDeque<(u32, Option<u32>)>> = BTreeMap::new();
    let mut path = None;
    for line in text.lines() {
        let line = line.map_err(unreadable)?;
        let (key, rest) = line.trim().split_once(':').unwrap_or((line.trim(), ""));
        let malformed = || format!("the report is not lcov: {}", crate::model::text::clip(&line, 80));
        let number = |text: &str| text.parse::<u32>().map_err(|_| malformed());
        let (first, rest_of) = rest.split_once(',').unwrap_or((rest, ""));
        match (key, path.as_ref().and_then(|path| covered.get_mut(path))) {
            ("SF", _) => {
                covered.entry(path.insert(origin.place(rest, None).path).clone()).or_default();
                spans.clear();
            }
            ("end_of_record", _) => path = None,
            ("DA", Some(file)) => {
                *file.lines.entry(number(first)?).or_default() |= is_hit(rest_of.split(',').next().unwrap_or_default());
            }
            ("FN", Some(file)) => {
                let ended = rest_of.split_once(',').and_then(|(last, name)| Some((Some(last.parse().ok()?), name)));
                let (last_line, name) = ended.unwrap_or((None, rest_of));
                spans.entry(name.to_owned()).or_default().push_back((number(first)?, last_line));
                file.add(number(first)?, Function { name: origin.name(name), last_line, ran: false });
            }
            ("FNDA", Some(file)) => {
                if let Some((start, _)) = spans.get_mut(rest_of).and_then(|spans| spans.pop_front()) {
                    file.add(start, Function { ran: is_hit(first), ..Function::default() });
                }
            }
            ("FNL", Some(_)) => {
                let (start, last) = rest_of.split_once(',').unwrap_or((rest_of, ""));
                spans.insert(first.to_owned(), [(number(start)?, last.parse().ok())].into());
            }
            ("FNA", Some(file)) => {
                let &(start, last_line) = spans.get(first).and_then(|spans| spans.front()).ok_or_else(malformed)?;
                let (count, name) = rest_of.split_once(',').ok_or_else(malformed)?;
                file.add(start, Function { name: origin.name(name), last_line, ran: is_hit(count) });
            }
            (_, None) if !(key.is_empty() || key == "TN" || key.starts_with('#')) => return Err(malformed()),
            _ => {}
        }
    }
    path.map_or(Ok(()), |path| Err(format!("the report is cut short in {path}")))
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let found = tag.try_get_attribute(name).ok().flatten();
    found.and_then(|found| Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())).unwrap_or_default()
}

fn cobertura(text: impl BufRead, origin: &mut Origin, covered: &mut Covered) -> Result<(), String> {
    let mut reader = Reader::from_reader(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut sources, mut path) = (Vec::new(), Vec::<String>::new(), String::new());
    let (mut method, mut is_source): (Option<(Option<u32>, Function)>, _) = (None, false);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(|error| format!("the report is not XML: {error}"))? {
            Event::Start(tag) => match tag.local_name().into_inner() {
                "source" => is_source = true,
                "class" => {
                    // A file's name counts from one of the report's source folders.
                    let name = attribute(&tag, "filename");
                    let paths = sources.iter().map(|source| Path::new(source).join(&name).display().to_string());
                    let places: Vec<_> = paths.map(|path| origin.place(&path, None)).collect();
                    let found = places.into_iter().find(|place| origin.has_file(place));
                    path = found.unwrap_or_else(|| origin.place(&name, None)).path;
                }
                "method" => {
                    method =
                        Some((None, Function { name: origin.name(&attribute(&tag, "name")), ..Function::default() }))
                }
                "line" => {
                    let number = attribute(&tag, "number").parse().map_err(|_| "a line has no number".to_owned())?;
                    let ran = is_hit(&attribute(&tag, "hits"));
                    match &mut method {
                        Some((first, function)) => {
                            // Some tools list only a method's first line, which does not show where it ends.
                            function.last_line = Some(number).filter(|_| *first.get_or_insert(number) != number);
                            function.ran |= ran;
                        }
                        None => *covered.entry(path.clone()).or_default().lines.entry(number).or_default() |= ran,
                    }
                }
                _ => {}
            },
            Event::Text(text) if is_source => sources.push(text.trim().to_owned()),
            Event::End(tag) => match tag.local_name().into_inner() {
                "source" => is_source = false,
                "method" => {
                    if let Some((Some(first), function)) = method.take() {
                        covered.entry(path.clone()).or_default().add(first, function);
                    }
                }
                "coverage" => return Ok(()),
                _ => {}
            },
            Event::Eof => return Err("the report is cut short, or is not Cobertura".into()),
            _ => {}
        }
    }
}
