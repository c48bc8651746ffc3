//! A log as its decoded frames, to damage and to look into.

use std::path::{Path, PathBuf};

use dsh_revive::store::{dsh::layout, frames::Encoding};
use serde_json::Value;

use crate::support::{self, Place, log::frame};

#[derive(Clone, Debug)]
pub struct Frames(pub Vec<String>);

impl Frames {
    pub fn decode(mut bytes: &[u8]) -> Self {
        let mut frames = Vec::new();
        while !bytes.is_empty() {
            let (first, rest) = bytes.split_at(zstd::zstd_safe::find_frame_compressed_size(bytes).unwrap());
            frames.push(String::from_utf8(zstd::decode_all(first).unwrap()).unwrap());
            bytes = rest;
        }
        Self(frames)
    }

    pub fn read(path: &Path) -> Self {
        Self::decode(&std::fs::read(path).unwrap())
    }

    pub fn encoded(&self) -> Vec<Vec<u8>> {
        self.0.iter().map(|text| frame(text)).collect()
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.encoded().concat()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.0.concat().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn header(&self, key: &str) -> Value {
        serde_json::from_str::<Value>(&self.0[0]).unwrap()[key].take()
    }

    pub fn id(&self) -> String {
        self.header("id").as_str().unwrap().to_owned()
    }

    pub fn cwd(&self) -> String {
        self.header("cwd").as_str().unwrap().to_owned()
    }

    pub fn replacing(&self, from: &str, to: &str) -> Self {
        assert!(self.0.iter().any(|frame| frame.contains(from)), "no {from}");
        Self(self.0.iter().map(|frame| frame.replace(from, to)).collect())
    }

    /// The same session under another id, so that one home can hold many.
    pub fn named(&self, id: &str) -> Self {
        self.replacing(&self.id(), id)
    }

    /// A frame for each row, so that any one row can be lost.
    pub fn row_by_row(&self) -> Self {
        Self(self.0.concat().split_inclusive('\n').map(str::to_owned).collect())
    }

    /// The first frame that holds all these words.
    pub fn find(&self, words: &[&str]) -> usize {
        let found = self.0.iter().position(|frame| words.iter().all(|word| frame.contains(word)));
        found.unwrap_or_else(|| panic!("no frame with {words:?}"))
    }

    pub fn without(mut self, frames: impl std::ops::RangeBounds<usize>) -> Self {
        self.0.drain(frames);
        self
    }

    pub fn path(&self, place: &impl Place) -> PathBuf {
        let directory =
            layout::session_directory(&place.dsh_home().join("sessions"), &self.id(), Some(&self.cwd()));
        directory.join(layout::log_name(
            dsh_revive::session::Format(self.header("version").as_u64().unwrap() as u32),
            Encoding::Zstd,
        ))
    }

    pub fn save(&self, place: &impl Place) -> PathBuf {
        self.save_bytes(place, &self.bytes())
    }

    pub fn save_bytes(&self, place: &impl Place, bytes: &[u8]) -> PathBuf {
        support::write(&self.path(place), bytes);
        self.path(place)
    }
}

/// Every prompt of the corpus holds a word such as `mark-apple`. These are the ones in `text`.
pub fn marks(text: &str) -> Vec<String> {
    let word = |rest: &str| rest.chars().take_while(char::is_ascii_lowercase).collect();
    text.split("mark-").skip(1).map(word).collect()
}
