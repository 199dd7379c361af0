//! ROOT `TTree`s, through the `hep-root` crate.

mod bounds;

use std::ops::Range;
use std::path::Path;

use hep_root::columns::{Kind, Shape, inventory};
use hep_root::cursor::Cursor;
use hep_root::{Branch, RootFile, Tree};
use sigtest_core::internal::format_names;

use self::bounds::{BoundedFile, check_baskets, open_checked_file};
use super::source::{Chunk, Chunks, ColumnKind, Description, Source};
use crate::binary::{NumberClass, NumberType};
use crate::error::{ReadResult, reject_request};

/// The tree that is read from a file that has several, as NanoAOD and EDM files have.
const DEFAULT_TREE_NAME: &str = "Events";
/// Small baskets are read together, up to this number of entries.
const MIN_CHUNK_ROW_COUNT: i64 = 4096;

pub(super) struct RootTree {
    file: RootFile<BoundedFile>,
    tree: Tree,
    description: Description,
}

impl RootTree {
    pub(super) fn open_tree(path: &Path, name: Option<&str>) -> ReadResult<Self> {
        let file = open_checked_file(path)?;
        let tree = file.tree_at(&choose_tree(&file, name)?)?;
        let mut columns = Vec::new();
        for (info, (_, branch)) in inventory(&tree).into_iter().zip(tree.walk()) {
            let kind = match info.shape {
                _ if is_text(branch) => ColumnKind::Text,
                Shape::Scalar => ColumnKind::Number,
                Shape::Unreadable { .. } => ColumnKind::Unsupported,
                _ => ColumnKind::List,
            };
            columns.push((info.path, kind));
        }
        let description =
            Description { row_count: tree.entries.try_into()?, columns, ..Description::default() };
        Ok(Self { file, tree, description })
    }

    fn read_chunk(
        &self,
        branch: &Branch,
        kind: ColumnKind,
        entries: Range<i64>,
        as_text: bool,
    ) -> ReadResult<Chunk> {
        if kind == ColumnKind::Text {
            let read_text =
                |entry| Ok(Cursor::new(&self.file.read_entry(branch, entry)?, 0).string()?);
            return entries.map(read_text).collect::<ReadResult<_>>().map(Chunk::Texts);
        }
        let values = self.file.read_range(branch, entries.start, entries.end)?;
        let class = match values.kind {
            Kind::F32 | Kind::F64 => NumberClass::Float,
            Kind::I8 | Kind::I16 | Kind::I32 | Kind::I64 => NumberClass::Signed,
            Kind::Bool | Kind::U8 | Kind::U16 | Kind::U32 | Kind::U64 => NumberClass::Unsigned,
        };
        let size = values.kind.size();
        let number_type = NumberType::new(class, size, false).ok_or("unexpected number type")?;
        Ok(match values.counts.filter(|_| kind == ColumnKind::List) {
            Some(lengths) => {
                Chunk::Lists { lengths, values: number_type.decode_numbers(&values.bytes, size) }
            }
            None if as_text => Chunk::Texts(number_type.decode_texts(&values.bytes, size)),
            None => Chunk::Numbers(number_type.decode_numbers(&values.bytes, size)),
        })
    }
}

fn choose_tree(file: &RootFile<BoundedFile>, name: Option<&str>) -> ReadResult<String> {
    let listing = file.trees_listing()?;
    let paths: Vec<String> = listing.trees.into_iter().map(|tree| tree.path).collect();
    let name = match (name, paths.as_slice()) {
        (Some(name), _) => name,
        (None, [only]) if listing.rntuples.is_empty() => only,
        (None, _) => DEFAULT_TREE_NAME,
    };
    if paths.iter().any(|path| path == name) || listing.unopened > 0 && file.tree_key(name).is_ok()
    {
        return Ok(name.to_owned());
    }
    let mut problem = format!(
        "it has no TTree named {name:?}; choose one with `TableReader::select_object` (its trees: {})",
        format_names(&paths)
    );
    if !listing.rntuples.is_empty() {
        problem = format!(
            "{} is an RNTuple, which is not supported; convert it with \
             `awkward.to_parquet(uproot.open(file)[name].arrays(), output)`, or write a TTree with \
             uproot's `mktree` (TTrees for `TableReader::select_object`: {})",
            format_names(&listing.rntuples),
            format_names(&paths)
        );
    }
    Err(reject_request(problem))
}

/// Whether the branch has a C string, a `std::string` or a `TString` in each entry.
fn is_text(branch: &Branch) -> bool {
    hep_root::strings::is_string(branch)
        || matches!(&*branch.leaves, [leaf] if leaf.class == "TLeafC")
}

impl Source for RootTree {
    fn get_description(&self) -> &Description {
        &self.description
    }

    fn read_column(&self, index: usize, as_text: bool) -> ReadResult<Chunks<'_>> {
        let (name, kind) = &self.description.columns[index];
        let branch =
            self.tree.branch(name).ok_or_else(|| format!("branch {name:?} is not found"))?;
        check_baskets(&self.file, branch)?;
        let mut start = 0;
        Ok(Box::new(std::iter::from_fn(move || {
            // A chunk ends where a basket does, so that no basket is decompressed twice.
            let basket_starts = &branch.basket_entry;
            let basket_count = basket_starts.len().min(branch.write_basket.max(0) as usize + 1);
            let next = basket_starts[..basket_count]
                .partition_point(|&entry| entry < start + MIN_CHUNK_ROW_COUNT);
            let end = basket_starts[..basket_count]
                .get(next)
                .map_or(branch.entries, |&entry| entry.min(branch.entries));
            let entries = std::mem::replace(&mut start, end)..end;
            (!entries.is_empty()).then(|| self.read_chunk(branch, *kind, entries, as_text))
        })))
    }
}
