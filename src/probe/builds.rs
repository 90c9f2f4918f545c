//! The build caches that stay in a folder from one tree to the next.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::host::git::TreeFile;

/// Those that are safe to keep, each beside the file that shows its tool to be in use. Their
/// tools notice any change of a source. Python's bytecode does not: it goes by the second.
const BUILD_CACHES: [(&str, &str); 5] = [
    ("Cargo.toml", "target"),
    ("settings.gradle", ".gradle"),
    ("settings.gradle.kts", ".gradle"),
    ("uv.lock", ".venv"),
    ("tox.ini", ".tox"),
];

pub fn build_caches<'f>(files: impl IntoIterator<Item = &'f TreeFile>) -> Vec<String> {
    beside(files, &BUILD_CACHES)
}

/// The paths of the second name of each pair, wherever a file has the first.
pub fn beside<'f>(files: impl IntoIterator<Item = &'f TreeFile>, pairs: &[(&str, &str)]) -> Vec<String> {
    let near = |file: &TreeFile| {
        let name = file.path.rsplit('/').next()?;
        let (_, other) = pairs.iter().find(|(sign, _)| *sign == name)?;
        Some(format!("{}{other}", file.path.strip_suffix(name)?))
    };
    files.into_iter().filter_map(near).collect()
}

/// Cargo never deletes a program that a tree no longer builds, and a probe would go on running it. Those that
/// the tree does build are only linked again.
pub fn drop_products(cache: &Path) -> io::Result<()> {
    products(cache).into_iter().try_for_each(fs::remove_file)
}

pub fn products(cache: &Path) -> Vec<PathBuf> {
    let folders = |folder: &Path| listed(folder, fs::FileType::is_dir);
    // A job may have left a link to anywhere.
    let top = folders(cache).filter(|_| cache.canonicalize().is_ok_and(|real| real == cache));
    let profiles = top.flat_map(|folder| folders(&folder).chain([folder])).filter(|it| it.join(".cargo-lock").exists());
    let places = profiles.flat_map(|profile| folders(&profile).filter(|it| it.ends_with("examples")).chain([profile]));
    // An example is built beside its link, under a name that ends in a hash.
    let is_link = |file: &PathBuf| {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        !name.starts_with('.')
            && name.rsplit_once('-').is_none_or(|(_, end)| end.len() != 16 || hex::decode(end).is_err())
    };
    places.flat_map(|place| listed(&place, fs::FileType::is_file)).filter(is_link).collect()
}

fn listed(folder: &Path, is_kind: fn(&fs::FileType) -> bool) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(move |entry| entry.file_type().is_ok_and(|kind| is_kind(&kind))).map(|entry| entry.path())
}
