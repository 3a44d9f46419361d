//! Which server the tests run against, and skipping the cases that it is too old for.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fmt, io, thread};

const OLDEST: (u32, u32) = (6, 2);
const NAMES: [&str; 2] = ["redis-server", "valkey-server"];

static INSTALLED: LazyLock<Result<(PathBuf, Release), String>> = LazyLock::new(find);

/// Who makes a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// Redis.
    Redis,
    /// Valkey.
    Valkey,
}

/// A server's flavor and version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    /// Redis or Valkey.
    pub flavor: Flavor,
    /// Major and minor version.
    pub version: (u32, u32),
}

impl Release {
    /// A release of Redis.
    pub const fn redis(major: u32, minor: u32) -> Self {
        Self { flavor: Flavor::Redis, version: (major, minor) }
    }

    /// A release of Valkey. The first was 7.2.
    pub const fn valkey(major: u32, minor: u32) -> Self {
        Self { flavor: Flavor::Valkey, version: (major, minor) }
    }

    /// The release that every fixture runs.
    pub fn installed() -> Self {
        installed().1
    }

    fn of(binary: &Path) -> Option<Self> {
        let output = Command::new(binary).arg("--version").output().ok()?;
        let banner = String::from_utf8(output.stdout).ok()?;
        let mut numbers = banner.split_once(" v=")?.1.split('.').map(|part| part.parse().ok());
        let flavor = if banner.starts_with("Redis") { Flavor::Redis } else { Flavor::Valkey };
        Some(Self { flavor, version: (numbers.next()??, numbers.next()??) })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}.{}", self.flavor, self.version.0, self.version.1)
    }
}

/// Whether the installed server is one of these releases, or a later one of the same flavor.
pub fn supports(since: &[Release]) -> bool {
    let installed = Release::installed();
    since.iter().any(|first| first.flavor == installed.flavor && first.version <= installed.version)
}

/// The opposite of [`supports`]; also reports the running test as skipped. See [`needs!`](crate::needs).
pub fn skip_unless(since: &[Release]) -> bool {
    if supports(since) {
        return false;
    }
    let needed: Vec<_> = since.iter().map(Release::to_string).collect();
    let line = format!(
        "skipped {}: needs {}, and this is {}\n",
        thread::current().name().unwrap_or("a test"),
        needed.join(" or "),
        Release::installed(),
    );
    // The test harness hides `eprintln!` when a test passes, but not a direct write.
    io::stderr().write_all(line.as_bytes()).expect("write to stderr");
    true
}

/// Ends the test, and reports it as skipped, unless the server is new enough.
///
/// A flavor that is not named is taken to lack the feature.
///
/// ```no_run
/// respire_tests::needs!(redis(7, 4), valkey(9, 0));
/// ```
#[macro_export]
macro_rules! needs {
    ($($flavor:ident($major:literal, $minor:literal)),+ $(,)?) => {
        if $crate::skip_unless(&[$($crate::Release::$flavor($major, $minor)),+]) {
            return;
        }
    };
}

pub(crate) fn binary() -> &'static Path {
    &installed().0
}

fn installed() -> &'static (PathBuf, Release) {
    INSTALLED.as_ref().unwrap_or_else(|reason| panic!("{reason}"))
}

fn find() -> Result<(PathBuf, Release), String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let usable = |binary: PathBuf| {
        let release = Release::of(&binary).filter(|release| release.version >= OLDEST)?;
        Some((binary, release))
    };
    if let Some(chosen) = env::var_os("RESPIRE_SERVER").filter(|chosen| !chosen.is_empty()) {
        // Cargo runs tests in their crate's folder, but the path was typed at the root.
        return usable(root.join(&chosen)).or_else(|| usable(chosen.clone().into())).ok_or_else(|| {
            format!("RESPIRE_SERVER is {chosen:?}, which does not run as Redis 6.2 or later or Valkey")
        });
    }
    let on_path = NAMES.into_iter().map(PathBuf::from);
    let fetched = root.join("target/servers/default/bin/redis-server");
    on_path.chain([fetched]).find_map(usable).ok_or_else(|| {
        "no redis-server (6.2 or later) or valkey-server is on PATH: \
         run `make server` to put one under target/, or name one in RESPIRE_SERVER"
            .to_owned()
    })
}
