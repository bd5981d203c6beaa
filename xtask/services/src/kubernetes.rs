//! A Kubernetes API server and its etcd, from conda-forge. It has no kubelet, so no pod runs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::process::wait_until;
use crate::{Certificates, Process};

const PACKAGES: [&str; 3] = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"];
const TOKEN: &str = "only-for-tests";

/// On loopback. Dropping it ends its servers.
pub struct Kubernetes {
    shell: Shell,
    port: u16,
    servers: [Process; 2],
}

impl Kubernetes {
    /// Installs what is missing, and returns when it is ready. It takes 3 ports from `port`.
    pub fn start(directory: &Path, port: u16) -> Result<Self> {
        let shell = Shell::new()?;
        shell.change_dir(shell.create_dir(directory)?);
        install(&shell)?;
        Certificates::make(&shell)?;
        shell.write_file("tokens", format!("{TOKEN},tests,tests,system:masters\n"))?;
        let [clients, peers] = [port + 1, port + 2].map(|port| format!("http://127.0.0.1:{port}"));
        let launch = |name: &str, options: String| {
            let mut command = Process::command(program(name));
            command.args(options.split_whitespace());
            command.current_dir(directory);
            Process::start(command, &directory.join(format!("{name}.log")))
        };
        shell.copy_file(Certificates::certificate("server"), "server.crt")?;
        shell.copy_file(Certificates::key("server"), "server.key")?;
        let etcd = format!(
            "--listen-client-urls={clients} --advertise-client-urls={clients} \
             --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} \
             --initial-cluster=default={peers}"
        );
        let api = format!(
            "--etcd-servers={clients} --bind-address=127.0.0.1 --secure-port={port} \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
             --service-cluster-ip-range=10.0.0.0/24 --token-auth-file=tokens \
             --authorization-mode=RBAC \
             --tls-cert-file=server.crt --tls-private-key-file=server.key \
             --service-account-issuer=tests --service-account-key-file=server.crt \
             --service-account-signing-key-file=server.key"
        );
        let mut kubernetes = Self {
            servers: [launch("etcd", etcd)?, launch("kube-apiserver", api)?],
            shell,
            port,
        };
        wait_until(directory, || {
            let has_ended = kubernetes.servers.iter_mut().any(Process::has_ended);
            ensure!(!has_ended, "a server of Kubernetes has ended");
            Ok(kubernetes.kubectl("get --raw /readyz").output().is_ok())
        })?;
        Ok(kubernetes)
    }

    /// As an administrator, and with none of the user's own settings.
    pub fn kubectl(&self, arguments: &str) -> Cmd<'_> {
        (self.shell.cmd(program("kubectl")))
            .env("KUBECONFIG", "none")
            .args(["--cache-dir=cache", "--token", TOKEN])
            .arg(format!("--server=https://localhost:{}", self.port))
            .arg("--certificate-authority")
            .arg(Certificates::certificate("ca"))
            .args(arguments.split_whitespace())
    }
}

fn home() -> PathBuf {
    crate::root().join("programs/kubernetes")
}

fn program(name: &str) -> PathBuf {
    home().join("bin").join(name)
}

fn install(shell: &Shell) -> Result<()> {
    if !program("kube-apiserver").exists() {
        let home = home();
        cmd!(
            shell,
            "micromamba create -y -q -p {home} -c conda-forge {PACKAGES...}"
        )
        .run()
        .context("cannot install Kubernetes, which needs `micromamba`")?;
    }
    Ok(())
}
