// The PDF's design, in place of Quarto's for books: one column, in which the chapters run on.
#let accent = rgb("#005f96")
#let text-width = 166mm

#set document(title: [$title$: $subtitle$], author: "$for(by-author)$$it.name.literal$$endfor$")
#set page(paper: "a4", margin: (x: (210mm - text-width) / 2, y: 23mm), numbering: "1")
#set text(font: "Libertinus Serif", size: 11pt, lang: "en", region: "GB")
#set par(justify: true, leading: 0.58em, spacing: 0.95em)
#show link: set text(fill: accent)

#set heading(numbering: none)
#show heading: set par(justify: false)
#show heading.where(level: 1): set text(size: 15pt)
#show heading.where(level: 1): set block(above: 2em, below: 0.8em)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 1.4em, below: 0.7em)

// A part is a line above its first chapter, and a heading in the contents.
#let part(title) = {
  [#metadata(title) <part>]
  let name = text(fill: accent, size: 12pt, weight: "bold", smallcaps(title))
  block(above: 3em, sticky: true, width: 100%, inset: (bottom: 4pt), stroke: (bottom: accent), name)
  v(1em, weak: true)
}

#let answer(body) = block(
  breakable: false, width: 100%, inset: 8pt, fill: accent.lighten(94%), stroke: (left: 2pt + accent),
  body,
)
#show quote.where(block: true): it => block(spacing: 1em, text(size: 9pt, fill: luma(70), it.body))
#show raw.where(block: true): set text(size: 7.5pt) // a line of 100 characters fits
#show raw.where(block: true): set par(justify: false)
#show raw.where(block: true): it => {
  set block(breakable: it.text.split("\n").len() > 12)
  it
}
#show <refs>: set text(size: 10pt)

#set table(inset: (x: 4pt, y: 3pt))
#set table.hline(stroke: 0.4pt)
#show table: set text(size: 9pt, hyphenate: false)
#show table: set par(justify: false, leading: 0.45em)
#show table.cell.where(y: 0): strong

// As a header, the row that names a group is never a page's last, and is repeated on the next.
#let with-group-headers(body) = {
  let bare = body.children.find(child => child.func() == table)
  if bare == none { return body } // Quarto has made a figure of it
  let (children, ..settings) = bare.fields()
  let names-group(cell) = cell.at("colspan", default: 0) == settings.columns.len()
  table(..settings, ..children.map(it => if names-group(it) { table.header(level: 2, it) } else { it }))
}

// Only a table that is taller than a third of a page may be split.
#let captioned(caption, body) = context {
  let long = measure(body, width: text-width).height > 8cm
  block(breakable: long, width: 100%, spacing: 1.3em, {
    block(sticky: true, below: 0.6em, text(size: 9.5pt, caption))
    align(center, block(stroke: (y: 0.7pt), align(left, with-group-headers(body))))
  })
}

// Figures are drawn with 11 pt text, which this brings to the size of a table's.
#let drawing(picture) = context {
  let size = measure(picture)
  let factor = calc.min(0.8, text-width / size.width, 22cm / size.height)
  let scaled = scale(factor * 100%, reflow: true, box(width: size.width, picture))
  block(width: 100%, align(center, scaled))
}

#page(numbering: none)[
  #set par(justify: false)
  #v(2cm)
  #align(center)[
    #text(size: 26pt, weight: "bold")[$title$]

    #text(size: 14pt)[$subtitle$]

    $for(by-author)$$it.name.literal$$endfor$
  ]
  #v(1cm)
  This is the reproduction and its extensions. The online edition adds their code and further
  tables, and the manuals and lessons, which are cited here by file name. Our tables and figures
  carry the numbers that they have in the paper.
  #v(0.5cm)
  #show outline.entry: it => {
    let before = query(selector(<part>).or(heading).before(it.element.location(), inclusive: false))
    if before != () and before.last().func() == metadata {
      block(above: 1.4em, strong(before.last().value))
    }
    it
  }
  #outline(title: none, depth: 1)
]
