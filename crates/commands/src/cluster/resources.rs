//! The files that a topology file's shell components need.

use std::path::{Component, Path, PathBuf};

use rainband_yaml::Document;
use serde_json::Value;

use crate::Problem;

const RESOURCES: &str = "resources";

/// Each with its name in the package: `resources/`, each shell's `directory`, the scripts that a
/// `command` names, and the files of their kind beside them, which they may import.
pub(super) fn of(file: &Path) -> Result<Vec<(PathBuf, PathBuf)>, Problem> {
    let mut words = vec![RESOURCES];
    let document = Document::read(file)?.parse::<Value>()?;
    gather(&document, false, &mut words);
    // A topology file's paths are from the current directory, and a Flux file's from its own.
    let homes = [Path::new("."), file.parent().unwrap_or(".".as_ref())];
    let mut found = Vec::new();
    for name in words.into_iter().filter_map(|word| inside(word.as_ref())) {
        let mut paths = homes.iter().map(|home| home.join(&name));
        if let Some(path) = paths.find(|path| path.exists() && !name.is_empty()) {
            let beside = of_its_kind(&path).into_iter();
            found.extend(
                beside.map(|it| (name.with_file_name(it.file_name().unwrap_or_default()), it)),
            );
            found.push((name, path));
        }
    }
    Ok(found)
}

/// The words that may name such a file. Flux has a command in `constructorArgs`.
fn gather<'a>(value: &'a Value, is_command: bool, words: &mut Vec<&'a str>) {
    match value {
        Value::String(word) if is_command => words.push(word),
        Value::Array(items) => items.iter().for_each(|it| gather(it, is_command, words)),
        Value::Object(entries) => {
            for (key, value) in entries {
                let is_command = ["command", "constructorArgs"].contains(&&**key)
                    || key == "directory" && entries.contains_key("command");
                gather(value, is_command, words);
            }
        }
        _ => {}
    }
}

fn of_its_kind(script: &Path) -> Vec<PathBuf> {
    let Some(kind) = script.extension().filter(|_| script.is_file()) else {
        return Vec::new();
    };
    let beside = script.parent().and_then(|it| it.read_dir().ok());
    let beside = beside.into_iter().flatten().flatten().map(|it| it.path());
    beside
        .filter(|it| it.is_file() && it.extension() == Some(kind))
        .collect()
}

/// A relative path that does not lead upwards, without any `.`.
pub(super) fn inside(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts
        .map(|part| matches!(part, Component::Normal(_)).then_some(part))
        .collect()
}
