//! Scripts that share `prelude.lua`.

/// A script of the prelude and then these files, which lie beside the caller.
macro_rules! script {
    ($($file:literal),+) => {
        respire::Script::new(concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/prelude.lua")),
            $(include_str!($file)),+
        ))
    };
}

pub(crate) use script;
