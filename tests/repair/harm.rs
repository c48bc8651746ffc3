//! Ways to damage a log, as crashes, disks, plugins and second writers do.

use serde_json::{Value, json};

use crate::frames::Frames;

fn line(row: &Value) -> String {
    let mut members = row.as_object().unwrap().clone();
    let head =
        ["type", "seq", "time", "data"].map(|key| format!("\"{key}\":{}", members.remove(key).unwrap()));
    let rest = members.iter().map(|(key, value)| format!("\"{key}\":{value}"));
    format!("{{{}}}\n", head.into_iter().chain(rest).collect::<Vec<_>>().join(","))
}

/// What a second DSH appends when it opens the session after this many frames.
pub fn closers(log: &Frames, after: usize) -> String {
    let (mut turn, mut step, mut calls) = (None, None, Vec::new());
    let rows = log.clone().without(after..).rows();
    for row in &rows {
        match row["type"].as_str().unwrap() {
            "turn/start" => turn = Some(row["data"]["turn"].clone()),
            "step/start" => step = Some(row["data"].clone()),
            "tool/call" => calls.push(row["data"]["callId"].clone()),
            "tool/result" => calls.retain(|id| *id != row["data"]["message"]["source"]["callId"]),
            "step/end" => step = None,
            "turn/end" => turn = None,
            _ => {}
        }
    }
    let result = |id: &Value| {
        let mut data = step.clone().unwrap();
        data["message"] = json!({
            "id": format!("interrupted-tool-result-{}-1", id.as_str().unwrap()), "role": "tool",
            "toolCallId": id, "isError": true, "source": {"kind": "tool", "callId": id}, "content": [],
        });
        ("tool/result", data)
    };
    let mut closers: Vec<_> = calls.iter().map(result).collect();
    closers.extend(step.map(|step| ("step/end", step)));
    closers.extend(turn.map(|turn| ("turn/end", json!({"turn": turn, "reason": {"kind": "interrupted"}}))));
    closers.push(("session/end-seed", json!({})));
    let events = |row: &Value| row["data"]["dt"].as_array().map_or(0, Vec::len) as u64 + 1;
    let next: u64 = rows[1..].iter().map(events).sum();
    let row = |((name, data), seq)| line(&json!({"type": name, "seq": seq, "time": seq, "data": data}));
    closers.into_iter().zip(next..).map(row).collect()
}

pub fn with_closers(log: &Frames, after: usize) -> Frames {
    let mut damaged = log.clone();
    damaged.0.insert(after, closers(log, after));
    damaged
}

/// The frames from here on as another writer would have made them, with its own words and ids.
pub fn second_stream(log: &Frames, from: usize) -> Vec<String> {
    let other = |frame: &String| {
        let frame = frame.replace("mark-", "mark-other").replace("\"time\":", "\"time\":1");
        frame
            .replace("\"call_", "\"other_")
            .replace("\"id\":\"", "\"id\":\"o")
            .replace("\"oother_", "\"other_")
    };
    log.0[from..].iter().map(other).collect()
}

/// Changes the first row that holds these words.
pub fn editing(log: &Frames, words: &[&str], edit: impl FnOnce(&mut Value)) -> Frames {
    let mut rows = log.row_by_row();
    let at = rows.find(words);
    let mut row = serde_json::from_str(&rows.0[at]).unwrap();
    edit(&mut row);
    rows.0[at] = line(&row);
    rows
}

/// One to three faults anywhere: first among the frames, then in the bytes.
pub fn at_random(log: &Frames, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let sound = if random.u8(..4) == 0 { log.row_by_row() } else { log.clone() };
    let kinds: Vec<_> = (0..random.usize(1..=3)).map(|_| random.u8(..10)).collect();
    let mut frames = sound.0.clone();
    for kind in &kinds {
        let (at, from) =
            (random.usize(1..frames.len().max(2)).min(frames.len()), random.usize(1..sound.0.len()));
        let until = (at + random.usize(1..6)).min(frames.len());
        match kind {
            0 => drop(frames.drain(at..until.min(at + 1))),
            1 => drop(frames.drain(at..until)),
            2 => drop(frames.splice(until..until, frames[at..until].to_vec())),
            3 => frames.insert(from.min(frames.len()), closers(&sound, from)),
            4 => frames.extend(second_stream(&sound, from).into_iter().take(random.usize(1..12))),
            _ => {}
        }
    }
    let mut bytes = Frames(frames).bytes();
    for kind in &kinds {
        let at = random.usize(..bytes.len());
        let until = (at + random.usize(1..3000)).min(bytes.len());
        match kind {
            5 | 6 => bytes[at] ^= 1 << random.u8(..8),
            7 => bytes[at..until].fill(0),
            8 => drop(bytes.drain(at + 1..until)),
            9 => bytes.splice(at + 1.., vec![0; random.usize(..2) * 512]).for_each(drop),
            _ => {}
        }
    }
    bytes
}
