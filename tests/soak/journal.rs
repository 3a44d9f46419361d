//! What a primary ran, from its append-only file.
//!
//! A server writes that file before it replies. A deposed primary deletes it when it copies its
//! successor, so it is opened beforehand.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use respire_tests::Server;

use crate::ledger::id_of;

pub(crate) struct Journal(Vec<File>);

impl Journal {
    pub(crate) fn follow(server: &Server) -> Self {
        // Redis 6.2 has one file, and no folder for it.
        let folder = fs::read_dir(server.file("appendonlydir"));
        let folder = folder.or_else(|_| fs::read_dir(server.file("."))).expect("a folder");
        let paths = folder.map(|entry| entry.expect("a file").path());
        let paths = paths.filter(|path| path.extension().is_some_and(|end| end == "aof"));
        // A file that a rewrite has replaced may go at any time.
        let mut files: Vec<_> = paths.filter_map(|path| File::open(path).ok()).collect();
        for file in &mut files {
            file.seek(SeekFrom::End(0)).expect("the end of a file");
        }
        Self(files)
    }

    /// The ids of the writes that ran since it was opened.
    pub(crate) fn writes(self) -> Vec<u64> {
        let lines = self.0.into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        lines.filter_map(|line| id_of(line.expect("a line").trim_ascii_end())).collect()
    }
}
