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

interface Version {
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
}

interface Review {
  decision: string;
  action: string;
  state: string;
  outcome: string | null;
}

interface Concern {
  id: string;
  concern: string;
  reason: string;
  memory: Memory;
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
}

interface Graph {
  nodes: GraphNode[];
  edges: { from: string; to: string; relation: string }[];
  truncated?: boolean;
}

interface Week {
  start: string;
  added: number;
  total: number;
  stale: number;
  uses: number;
}

interface ProjectHealth {
  name: string;
  notes: number;
  concerns: Record<string, number>;
}

interface Health {
  status: string;
  caller: { user: string; tenant: string };
  pending_embeddings: number | null;
  database: { error?: string };
  providers: { error?: string }[];
}

interface Candidate {
  memory?: Memory;
  passage?: Passage;
  offer: string;
  confidence: number;
}

type MarkdownNode = string | { tag: string; href?: string; start?: number; children: MarkdownNode[] };

interface Page<T> {
  results: T[];
  next_cursor?: string;
  warnings?: { message: string }[];
}

interface Results {
  query_memories: Page<Hit>;
  get_memory: ShownNote & { summary?: Summary };
  update_memory: { memory: Memory; warnings?: { message: string }[] };
  forget_memory: { memory: Memory };
  rate_memory: { memory: Memory };
  explore_graph: Graph;
  list_projects: { projects: { name: string }[]; next_cursor?: string };
  query_summaries: Page<Summary>;
  list_concerns: {
    items: Concern[];
    counts: Record<string, number>;
    may_change_documentation: boolean;
    next_cursor?: string;
  };
  review_proposal: { review: Review | null };
  list_reviews: Page<Review>;
  get_overview: { weeks: Week[]; projects: ProjectHealth[] };
  healthcheck: Health;
  query_documents: Page<Passage>;
  get_document: { content: string; start_line: number; end_line: number; next_cursor?: string };
  read_markdown: { nodes: MarkdownNode[] };
  compare_texts: { runs: ["del" | "ins" | null, string][] };
  try_prompt: { block: string; silent_because?: string; threshold?: number; candidates: Candidate[] };
}

/** What can stand inside an element. What is false or absent is left out. */
type Child = Node | string | number | false | null | undefined | Child[];
