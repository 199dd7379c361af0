//! A titled sequence of sentences and tables, printed as text or HTML.

use std::fmt::{self, Display};

use html_escape::encode_text;

use crate::{Plot, Table, notebook, sanitise_text};

/// The summary of a result: a title, then sentences and tables.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    title: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Sentence(String),
    Table(Table),
}

impl Report {
    /// A report with only its title.
    pub fn new(title: impl Display) -> Self {
        Self { title: sanitise_text(title), parts: Vec::new() }
    }

    /// Adds a sentence.
    pub fn say(mut self, sentence: impl Display) -> Self {
        self.parts.push(Part::Sentence(sanitise_text(sentence)));
        self
    }

    /// Adds every sentence of an iterator or an `Option`.
    pub fn say_each(self, sentences: impl IntoIterator<Item = impl Display>) -> Self {
        sentences.into_iter().fold(self, Self::say)
    }

    /// Adds a table.
    pub fn table(mut self, table: Table) -> Self {
        self.parts.push(Part::Table(table));
        self
    }

    /// Adds the sentences and tables of another report.
    pub fn join(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self
    }

    /// Inserts the sentences and tables of another report after the first sentence.
    pub fn insert_after_headline(mut self, other: Self) -> Self {
        let index = self.parts.len().min(1);
        self.parts.splice(index..index, other.parts);
        self
    }

    /// The title and the first sentence.
    pub fn headline(&self) -> String {
        match self.parts.first() {
            Some(Part::Sentence(sentence)) => format!("{}: {sentence}", self.title),
            _ => self.title.clone(),
        }
    }

    /// The report as HTML.
    pub fn html(&self) -> String {
        let parts = self.parts.iter().map(|part| match part {
            Part::Sentence(sentence) => format!("<p>{}</p>", encode_text(sentence)),
            Part::Table(table) => table.html(),
        });
        format!("<h4>{}</h4>{}", encode_text(&self.title), parts.collect::<String>())
    }

    /// The output for evcxr: a text block, and an HTML block that ends with the plot.
    pub fn notebook_output(&self, plot: &Plot) -> String {
        notebook::format_blocks(&self.to_string(), &(self.html() + &plot.render_html()))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        self.parts.iter().try_for_each(|part| match part {
            Part::Sentence(sentence) => writeln!(f, "{sentence}"),
            Part::Table(table) => writeln!(f, "\n{table}"),
        })
    }
}
