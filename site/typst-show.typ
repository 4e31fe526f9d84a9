// The PDF's design, in place of Quarto's for books: one column, in which the chapters run on.
#let accent = rgb("#005f96")
#let text-width = 166mm

#set document(title: [$title$: $subtitle$], author: "$for(by-author)$$it.name.literal$$endfor$")
#set page(paper: "a4", margin: (x: (210mm - text-width) / 2, y: 23mm), numbering: "1")
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", region: "GB")
#set par(justify: true, leading: 0.58em, spacing: 0.95em)
#show link: set text(fill: accent)

#set heading(numbering: none)
#show heading: set par(justify: false)
#show heading.where(level: 1): set text(size: 15pt)
#show heading.where(level: 1): set block(above: 2em, below: 0.8em)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 1.4em, below: 0.7em)

#show heading.where(level: 1): it => place.flush() + it

// A part is a line above its first chapter, and a heading in the contents.
#let part(title) = {
  place.flush()
  [#metadata(title) <part>]
  let name = text(fill: accent, size: 12pt, weight: "bold", smallcaps(title))
  block(above: 3em, sticky: true, width: 100%, inset: (bottom: 4pt), stroke: (bottom: accent), name)
  v(1em, weak: true)
}

#let answer(body) = block(
  width: 100%, inset: 8pt, fill: accent.lighten(94%), stroke: (left: 2pt + accent), body,
)
#show quote.where(block: true): it => block(text(size: 9pt, fill: luma(70), it.body))
#show raw.where(block: true): set text(size: 7.5pt) // a line of 100 characters fits
#show raw.where(block: true): set par(justify: false)

#set table(inset: (x: 4pt, y: 3pt))
#set table.hline(stroke: 0.4pt)
#show table: set text(size: 9pt, hyphenate: false)
#show table: set par(justify: false, leading: 0.45em)
#show table.cell.where(y: 0): strong

// Only a table that is taller than a third of a page may be split.
#let captioned(caption, body) = context {
  let long = measure(body, width: text-width).height > 8cm
  block(breakable: long, width: 100%, spacing: 1.3em, {
    block(sticky: true, below: 0.6em, text(size: 9.5pt, caption))
    align(center, block(stroke: (y: 0.7pt), align(left, body)))
  })
}

// Figures are drawn with 11 pt text, which this brings to the size of a table's. A tall one floats,
// since it would leave much of a page blank if it did not fit.
#let drawing(may-float, picture, legend) = context {
  let size = measure(picture)
  let factor = calc.min(0.8, text-width / size.width, 21cm / size.height)
  let both = block(breakable: false, width: 100%, align(left, {
    align(center, scale(factor * 100%, reflow: true, box(width: size.width, picture)))
    legend
  }))
  if may-float and factor * size.height > 9cm { place(auto, float: true, both) } else { both }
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
