// What the page's calls give. The types in `api/src` are the source of these.

interface Memory {
  id: string;
  content: string;
  truncated?: boolean;
  project: string;
  tags: string[];
  visibility: string;
  author: string;
  author_name?: string;
  source: string;
  files?: string[];
  handoff?: boolean;
  effects?: Effects;
  session_id: string;
  occurred_at: string;
  version: number;
  status: string;
  updated_by?: string;
  updated_at?: string;
  superseded_by?: string;
  review_reason?: string;
  provenance?: {
    author?: string;
    source?: string;
    confirmed_by?: string;
    ratings?: Record<string, number>;
    rating_reasons?: { rating: string; reason: string }[];
  };
  anchors?: { kind: string; name: string; path: string }[];
  stale?: { anchor: string; reason: string; detail: string; commit: string | null }[];
  drift?: { anchor: string; detail: string; commit: string | null }[];
  branch?: string;
  commit?: string;
  confirmed_by?: string;
  confirmed_at?: string;
  pinned?: boolean;
  archived?: boolean;
  when?: string[];
  globs?: string[];
  commands?: string[];
  errors?: string[];
  guard?: boolean;
  expires_at?: string;
  expired?: boolean;
  newer?: string[];
  conflicts?: string[];
  ratings?: Record<string, number>;
}

interface Effects {
  told: number;
  heeded: number;
  fixed: number;
  ignored: number;
}

/** A note as the member saw it. */
interface Seen {
  id: string;
  version: number;
  wrong?: number;
  stale?: number;
}

/** What any tool that writes gives. */
interface Written {
  memory?: Memory;
  review?: Review | null;
  duplicate?: boolean;
  changed?: string[];
  warnings?: { message: string }[];
}

interface Telling {
  id: string;
  version: number;
  content: string;
  visibility: string;
  reason: string;
  outcome: string | null;
  at: string;
  own_rating?: string;
}

interface Explanation {
  parts: Record<string, number>;
  cosine: number | null;
  terms: string[];
}

interface Hit extends Memory {
  score?: number;
  weak?: boolean;
  explanation?: Explanation;
}

interface Version extends Pick<Memory, "files" | "when" | "globs" | "commands" | "errors"> {
  version: number;
  change: string;
  changed?: string[];
  changed_by: string;
  changed_at: string;
  content: string;
  truncated?: boolean;
  project: string;
  tags: string[];
  visibility: string;
  reason?: string;
}

interface Summary {
  id: string;
  title: string;
  text: string;
  category: string;
  generated: boolean;
  projects: string[];
  authors: string[];
  author_names?: string[];
  memory_ids: string[];
  session_id: string;
  visibility: string;
  ended_at: string;
}

interface Passage {
  source: string;
  path: string;
  kind: string;
  heading: string;
  trail: string[];
  start_line: number;
  end_line: number;
  excerpt: string;
  weak?: boolean;
}

type Related = (Memory | Summary | Passage) & { relation: string };

interface ShownNote {
  memory: Memory;
  history: Version[];
  related: Related[];
  concerns?: Record<string, string>;
  own_rating?: string;
}

interface Review {
  decision: string;
  note: string;
  requested_at: string;
  text?: string;
  destination?: string;
  action: string;
  state: string;
  outcome: string | null;
}

interface Concern {
  id: string;
  concern: string;
  reason: string;
  memory: Memory;
  concerns: Record<string, string>;
  /** The page adds this to each item. */
  mayChangeDocumentation?: boolean;
  rivals?: Memory[];
  proposal?: {
    verdict: string;
    compared_with: Passage | null;
    destination: string | null;
    review: Review | null;
  };
}

interface GraphNode {
  id: string;
  kind: string;
  label: string;
  stale?: boolean;
  visibility?: string;
  section?: Passage;
}

interface Graph {
  nodes: GraphNode[];
  edges: { from: string; to: string; relation: string }[];
  truncated?: boolean;
  searched?: boolean;
}

interface Activity extends Effects {
  added: number;
  stale: number;
  uses: number;
}

interface Week extends Activity {
  start: string;
  total: number;
}

interface ProjectHealth {
  name: string;
  notes: number;
  unsound: Record<string, number>;
  concerns: Record<string, number>;
}

interface Health {
  status: string;
  caller: { user: string; tenant: string; read_only?: boolean };
  pending_embeddings: number | null;
  database: { error?: string };
  providers: { error?: string }[];
}

interface Candidate {
  memory?: Memory;
  passage?: Passage;
  is_told: boolean;
  why: string;
}

type MarkdownNode =
  string | { tag: string; href?: string; document?: string; start?: number; children: MarkdownNode[] };

interface Page<T> {
  results: T[];
  next_cursor?: string;
  warnings?: { message: string; more?: Child }[];
}

interface Results {
  query_memories: Page<Hit>;
  get_memory: ShownNote & { summary?: Summary };
  add_memory: Written;
  update_memory: Written;
  forget_memory: Written;
  rate_memory: Written;
  undo_run: { removed: number; restored: number; kept: string[]; next_cursor?: string };
  suggest: Page<{ value: string; label: string }>;
  list_told: Page<Telling>;
  list_told_sessions: Page<{ session_id: string; started_at: string; projects: string[]; notes: number }>;
  list_guards: Page<Memory>;
  explore_graph: Graph;
  list_projects: { projects: { name: string }[]; next_cursor?: string };
  query_summaries: Page<Summary>;
  list_concerns: {
    items: Concern[];
    counts: Record<string, number>;
    may_change_documentation: boolean;
    next_cursor?: string;
  };
  review_proposal: Written;
  list_reviews: Page<Review>;
  get_overview: {
    notes: number;
    sound: number;
    recent: Activity;
    weeks: Week[];
    projects: ProjectHealth[];
    helpful: Memory[];
    noisy: Memory[];
  };
  healthcheck: Health;
  query_documents: Page<Passage>;
  get_document: {
    source: string;
    path: string;
    content: string;
    start_line: number;
    end_line: number;
    next_cursor?: string;
  };
  read_markdown: { nodes: MarkdownNode[] };
  compare_texts: { runs: ["del" | "ins" | null, string][] };
  try_hook: { block: string; silent_because: string | null; stops: boolean; candidates: Candidate[] };
  read_shelf: { items: Record<string, unknown> };
  put_on_shelf: object;
}

/** What can stand inside an element. What is false or absent is left out. */
type Child = Node | string | number | false | null | undefined | Child[];
