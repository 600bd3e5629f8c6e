(* OCaml 5 only. Makes garbage in several domains, and prints what OCaml says of its collections.
   usage: churn_domains ROUNDS DOMAINS [timed | forced | wait].
   To be timed it needs OCAML_RUNTIME_EVENTS_START, since bytecode collects as it loads. *)
module Table = Map.Make (Int)
module Events = Runtime_events

let rounds = int_of_string Sys.argv.(1)
let domains = int_of_string Sys.argv.(2)
let mode = if Array.length Sys.argv > 3 then Sys.argv.(3) else ""

let churn () =
  let table = ref Table.empty in
  for i = 1 to rounds do
    table := Table.add (i * 7919 mod 20_000) (List.init 8 (fun n -> n + i)) !table;
    (* These go straight to the major heap, which stops the world with no minor collection. *)
    if i mod 2000 = 0 then ignore (Sys.opaque_identity (Bytes.create 1_000_000));
    if mode = "forced" && i mod (rounds / 2) = 0 then begin
      ignore (Gc.major_slice 1000);
      Gc.full_major ();
      Gc.compact ();
      Gc.set { (Gc.get ()) with minor_heap_size = 300_000 + i }
    end
  done

(* In each domain, a pause is an outermost slice, or a stop that it led and that collected. *)
type span = { mutable depth : int; mutable began : int; mutable collects : bool }

let spans = Array.init 128 (fun _ -> { depth = 0; began = 0; collects = false })
let pauses = ref 0
let pause_ns = ref 0
let nanoseconds time = Int64.to_int (Events.Timestamp.to_int64 time)
let is_pause phase = phase = Events.EV_STW_LEADER || phase = Events.EV_MAJOR

let runtime_begin domain time phase =
  let span = spans.(domain) in
  if is_pause phase then begin
    if span.depth = 0 then begin
      span.began <- nanoseconds time;
      span.collects <- false
    end;
    span.depth <- span.depth + 1
  end;
  if phase = Events.EV_MINOR || phase = Events.EV_MAJOR then span.collects <- true

let runtime_end domain time phase =
  let span = spans.(domain) in
  if is_pause phase && span.depth > 0 then begin
    span.depth <- span.depth - 1;
    if span.depth = 0 && span.collects then begin
      incr pauses;
      pause_ns := !pause_ns + nanoseconds time - span.began
    end
  end

let read_events cursor =
  let lost_events _ _ = failwith "the ring overflowed; raise OCAMLRUNPARAM's e" in
  let callbacks = Events.Callbacks.create ~runtime_begin ~runtime_end ~lost_events () in
  ignore (Events.read_poll cursor callbacks None)

(* After a minor collection the rest fits in the minor heap, so none follows the figures. *)
let report cursor =
  Option.iter read_events cursor;
  Gc.minor ();
  Option.iter read_events cursor;
  let stat = Gc.quick_stat () in
  Printf.printf {|{"minor": %d, "major": %d, "promoted_words": %.0f, |} stat.minor_collections
    stat.major_collections stat.promoted_words;
  Printf.printf "\"pauses\": %d, \"pause_ns\": %d}\n%!" !pauses !pause_ns

let () =
  let cursor = if mode = "timed" then Some (Events.create_cursor None) else None in
  if mode = "wait" then begin
    Domain.join (Domain.spawn churn);
    report None;
    ignore (read_line ())
  end;
  let others = List.init (domains - 1) (fun _ -> Domain.spawn churn) in
  churn ();
  List.iter Domain.join others;
  report cursor
