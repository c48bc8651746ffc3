//! Fingerprints the code that reads logs, so that a cache made under other rules is never used.

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=locales");
    let mut rules = Xxh3::new();
    for folder in ["src/session", "src/store"] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                rules.update(&std::fs::read(entry.path())?);
            }
        }
    }
    println!("cargo::rustc-env=READING_RULES={:016x}", rules.digest());
    Ok(())
}
