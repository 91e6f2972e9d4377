settings: {inputs: [u], outputs: [y], units: {u: V}, period: 0.1}
before: [plant: 150, sample: [1e300, .nan], reference: {keep: true}, gap: {lost: 2}]
after: [plant: 40, forecast: {inputs: [[1], [0]], steps: 4}, linearize: {at: {u: 0.1}}, adopt: {}]
