use crate::rig::{run, run_against, server};

#[test]
fn prints_what_the_server_says() {
    let mut server = server(|config| (config.name, config.max_clients) = ("a\u{202e}b".into(), 9));
    let answer = run_against(&mut server, &["status", "--json"]).0.json();
    assert_eq!([&answer["name"], &answer["level"]], ["a\u{202e}b", "yard"]);
    assert_eq!(answer["compatible"], true);
    let text = run_against(&mut server, &["status"]).0.out;
    assert!(text.contains("0 of 9") && text.contains(r"a\u{202e}b"), "{text}");
}

#[test]
fn a_quake_3_server_is_understood_and_its_name_is_inert() {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let mut buffer = [0; 2048];
        while let Ok((length, from)) = socket.recv_from(&mut buffer) {
            if let Some(token) = buffer[..length].strip_prefix(b"\xff\xff\xff\xffgetinfo ") {
                let head = b"\xff\xff\xff\xffinfoResponse\n\\hostname\\a\x1b[2J\x9b";
                let rest = br"\mapname\q3dm17\clients\3\sv_maxclients\8\challenge\";
                socket.send_to(&[&head[..], rest, token].concat(), from).unwrap();
            }
        }
    });
    let answer = run(&["status", &address, "--json"]).json();
    assert_eq!([&answer["protocol"], &answer["name"], &answer["level"]], ["classic", "a\x1b[2J.", "q3dm17"]);
    let text = run(&["status", &address]).out;
    assert!(text.contains("3 of 8") && text.contains("[2J") && !text.contains('\x1b'), "{text}");
}

#[test]
fn silence_is_a_failure() {
    let mut server = server(|config| config.answers_queries = false);
    let (run, _) = run_against(&mut server, &["status", "--timeout", "0.1"]);
    assert!(run.code == 1 && run.err.contains("no answer"), "{}", run.err);
}
