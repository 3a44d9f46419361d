//! A server process that cannot outlive the test process.

use std::fs;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use crate::release;

/// Remembers the last line that it reads: the server's id, or nothing while none runs. Its input
/// ends when the test process does, however that comes about, and no destructor is needed.
const WATCHDOG: &str = r#"
    while read -r line; do server=$line; done
    [ -z "$server" ] || kill -9 "-$server"
    rm -rf "$0"
"#;

/// Tells the watchdog its id before it becomes the server, so that no moment goes unwatched.
const LAUNCHER: &str = r#"folder=$0; echo $$; exec "$@" >>"$folder/log" 2>&1"#;

#[derive(Debug)]
pub(super) struct Process {
    server: Option<Child>,
    frozen: bool,
    watchdog: Child,
    to_watchdog: PipeWriter,
}

impl Process {
    /// Starts the watchdog, which removes `folder` if the test process dies.
    pub(super) fn watching(folder: &Path) -> io::Result<Self> {
        let (from_tests, to_watchdog) = io::pipe()?;
        let watchdog = shell(WATCHDOG, folder).stdin(from_tests).spawn()?;
        Ok(Self { server: None, frozen: false, watchdog, to_watchdog })
    }

    pub(super) fn spawn(&mut self, folder: &Path, sentinel: bool) -> io::Result<()> {
        fs::write(folder.join("log"), "")?;
        let server = shell(LAUNCHER, folder)
            .arg(release::binary())
            .arg(folder.join("server.conf"))
            .args(sentinel.then_some("--sentinel"))
            // A locale that is not installed stops the server from starting.
            .env("LC_ALL", "C")
            .stdout(self.to_watchdog.try_clone()?)
            .spawn()?;
        self.server = Some(server);
        Ok(())
    }

    pub(super) fn is_responsive(&mut self) -> bool {
        if self.server.as_mut().is_some_and(|server| !matches!(server.try_wait(), Ok(None))) {
            self.reap();
        }
        self.server.is_some() && !self.frozen
    }

    pub(super) fn kill(&mut self) {
        if let Some(id) = self.id() {
            // The group includes a child that is saving a snapshot. It may be gone already.
            let _ = killpg(id, Signal::SIGKILL);
            self.reap();
        }
    }

    pub(super) fn set_frozen(&mut self, frozen: bool) -> nix::Result<()> {
        let id = self.id().ok_or(nix::Error::ESRCH)?;
        killpg(id, if frozen { Signal::SIGSTOP } else { Signal::SIGCONT })?;
        if frozen && !self.frozen {
            waitpid(id, Some(WaitPidFlag::WUNTRACED))?;
        }
        self.frozen = frozen;
        Ok(())
    }

    fn id(&self) -> Option<Pid> {
        self.server.as_ref().map(|server| Pid::from_raw(server.id().cast_signed()))
    }

    fn reap(&mut self) {
        // Once reaped, the id may go to a stranger, so the watchdog must forget it.
        let _ = self.to_watchdog.write_all(b"\n");
        if let Some(mut server) = self.server.take() {
            let _ = server.wait();
        }
        self.frozen = false;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.watchdog.kill();
        let _ = self.watchdog.wait();
    }
}

/// Runs in a group of its own, so that Ctrl-C ends the tests and leaves the watchdog to clean up.
fn shell(script: &str, folder: &Path) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(script).arg(folder).process_group(0);
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}
