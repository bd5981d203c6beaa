//! What every server needs from the machine.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

pub(crate) fn is_root(shell: &Shell) -> Result<bool> {
    Ok(cmd!(shell, "id -u").read()? == "0")
}

/// Installs a Debian package.
pub(crate) fn install(shell: &Shell, package: &str) -> Result<()> {
    let apt = || cmd!(shell, "apt-get").env("DEBIAN_FRONTEND", "noninteractive");
    (apt().arg("update").run())
        .and_then(|()| {
            apt()
                .args(["install", "-y", "--no-install-recommends", package])
                .run()
        })
        .with_context(|| format!("cannot install `{package}`; install it, and try again"))
}

pub(crate) fn has_program(shell: &Shell, program: &str) -> bool {
    let find = cmd!(shell, "sh -c 'command -v \"$0\"' {program}");
    find.quiet().ignore_stdout().run().is_ok()
}

/// For a toolchain of which Debian has too old a release.
pub(crate) fn need(shell: &Shell, program: &str, toolchain: &str) -> Result<()> {
    ensure!(
        has_program(shell, program),
        "`{program}` is not on the PATH: install {toolchain}"
    );
    Ok(())
}

/// Puts what a Maven project depends on into `jars`, in this directory.
pub(crate) fn download_jars(shell: &Shell, project: &str, directory: &Path) -> Result<()> {
    need(shell, "mvn", "Maven 3.10")?;
    let _inside = shell.push_dir(shell.create_dir(directory)?);
    shell.write_file("pom.xml", project)?;
    let copy = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies";
    cmd!(
        shell,
        "mvn --batch-mode --quiet {copy} -DoutputDirectory=unfinished"
    )
    .run()?;
    Ok(std::fs::rename(
        directory.join("unfinished"),
        directory.join("jars"),
    )?)
}
