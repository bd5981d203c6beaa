//! `new`: a project from the files in `templates/`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use rainband_commands::{Output, Problem};
use rainband_spec::TopologyFile;
use serde_json::json;

/// Each file's path in the project, and its text, in which `{{name}}` and the like are filled in.
type Template = &'static [(&'static str, &'static str)];

const COMMON: Template = &[
    (".gitignore", include_str!("../templates/common/gitignore")),
    (
        "data/orders.csv",
        include_str!("../templates/common/orders.csv"),
    ),
    ("README.md", include_str!("../templates/common/README.md")),
    (
        "topology.test.yaml",
        include_str!("../templates/common/topology.test.yaml"),
    ),
];

const YAML: Template = &[
    (
        "topology.yaml",
        include_str!("../templates/yaml/topology.yaml"),
    ),
    ("topology.schema.json", "{{schema}}\n"),
];

const PYTHON: Template = &[
    (
        "multilang.py",
        include_str!("../templates/python/multilang.py"),
    ),
    ("price.py", include_str!("../templates/python/price.py")),
    (
        "topology.yaml",
        include_str!("../templates/python/topology.yaml"),
    ),
    ("topology.schema.json", "{{schema}}\n"),
];

const RUST: Template = &[
    (
        "Cargo.toml",
        include_str!("../templates/rust/Cargo.toml.in"),
    ),
    ("src/main.rs", include_str!("../templates/rust/main.rs")),
    (
        "tests/topology.rs",
        include_str!("../templates/rust/topology.rs"),
    ),
];

#[derive(Args)]
pub struct Options {
    /// Its directory, which is new or empty. The last part is its name
    name: PathBuf,
    #[command(flatten)]
    language: Language,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Language {
    /// A topology file, for the `rainband` command
    #[arg(long)]
    yaml: bool,
    /// A topology file with a bolt in Python
    #[arg(long)]
    python: bool,
    /// A Rust program, with the same commands
    #[arg(long)]
    rust: bool,
}

impl Options {
    pub fn execute(self, out: &mut Output) -> Result<(), Problem> {
        let (directory, shown) = (&self.name, self.name.display());
        let (own, program) = match self.language {
            Language { rust: true, .. } => (RUST, "cargo run --"),
            Language { python: true, .. } => (PYTHON, "rainband"),
            Language { .. } => (YAML, "rainband"),
        };
        let name = name_of(directory, self.language.rust)?;
        if fs::read_dir(directory)
            .map_or(directory.exists(), |mut entries| entries.next().is_some())
        {
            return Err(Problem::usage(format_args!(
                "{shown} is there already, and is not an empty directory"
            )));
        }
        let values = [
            ("{{name}}", name),
            ("{{program}}", program.into()),
            ("{{source}}", env!("RAINBAND_SOURCE").into()),
            ("{{schema}}", format!("{:#}", TopologyFile::schema())),
        ];
        let files = || COMMON.iter().chain(own);
        for (file, text) in files() {
            let text = values.iter().fold(text.to_string(), |text, (mark, value)| {
                text.replace(mark, value)
            });
            let path = directory.join(file);
            let written =
                fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, text));
            written.map_err(|error| Problem::Failure(format!("{}: {error}", path.display())))?;
        }
        out.result(
            &json!({ "directory": directory, "files": Vec::from_iter(files().map(|file| file.0)) }),
            format_args!("Made {shown}. In it, try:\n\n    {program} run\n    {program} test"),
        )
    }
}

/// One that needs no quotes anywhere, and that cargo takes.
fn name_of(directory: &Path, is_crate: bool) -> Result<String, Problem> {
    const TAKEN: [&str; 9] = [
        "build",
        "deps",
        "examples",
        "incremental",
        "rainband",
        "self",
        "serde",
        "std",
        "test",
    ];
    let whole = std::path::absolute(directory).unwrap_or_default();
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_plain || !name.starts_with(char::is_alphabetic) {
        Err(Problem::usage(format_args!(
            "`{name}` will not do: a name starts with a letter, and has only letters, digits, `-` and `_`"
        )))
    } else if is_crate && TAKEN.contains(&&*name) {
        Err(Problem::usage(format_args!(
            "`{name}` will not do: cargo has a use for that name"
        )))
    } else {
        Ok(name.into())
    }
}
