// Types for the check of static/: what views.py sends, and what the page builds on.

export interface Table {
  name: string;
  target: string;
  has_tags: boolean;
  n_rows: number;
  columns: string[];
  kinds: string[];
  n_columns_left_out: number;
  match_case: boolean;
  labels_file: string;
  uncertain_below: number;
  notes: string[];
}

export interface Line {
  row: number;
  cells: string[];
  /** Its class or its tags, given or predicted, and the first of those or -1. */
  codes: number[];
  code: number;
  /** What someone has said of it, as text and as codes. That may leave some tags unknown. */
  label: string | null;
  answered: number[];
  known: boolean;
  confidence: number | null;
}

export interface Card extends Line {
  probabilities: number[] | null;
  unfamiliar: boolean;
  /** The tags that came after it was answered. */
  late: number[];
  hidden: boolean;
  note: string;
  telling_words: string[];
  nearest: Line[];
}

export interface State {
  version: number;
  classes: { name: string; slot: number; description: string; n_labels: number; n_predicted: number }[];
  n_labelled: number;
  n_predicted: number;
  n_uncertain: number;
  /** The rows that were answered before some tag came. */
  n_outdated: number;
  n_skipped: number;
  n_fits: number;
  busy: boolean;
  has_model: boolean;
  problem: string | null;
  warnings: string[];
  meaning: { by_words: boolean; installed: boolean; task: [string, number, number] | null; problem: string | null };
  last_change: string | null;
  is_foreign: boolean;
  last_undone: string | null;
  audit: { size: number; n_answered: number; accept: number } | null;
  goal: { share: number; find: string | null } | null;
  checking: boolean;
  card: Card | null;
}

export interface View {
  element: HTMLElement;
  update(): void;
  open?(): void;
  press?(event: KeyboardEvent): void;
}

/** The element that a selector such as "p.soft" makes. */
export type ElementOf<Selector extends string> = Selector extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Selector extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Selector]
    : HTMLElement;
