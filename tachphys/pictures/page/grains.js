// The grains of the report's replay, whose number changes from frame to frame. replay.js stages them.
"use strict";

const MOST_BALLS = 20000; // More are drawn as shaded discs, which take one vertex each and cast no shadow.

const DISC_SHADERS = {
  vertexShader: `
    attribute vec4 ball;
    attribute vec3 colour;
    uniform float height;
    varying vec3 paint;
    void main() {
      paint = colour;
      gl_Position = projectionMatrix * modelViewMatrix * vec4(ball.xyz, 1.0);
      gl_PointSize = max(ball.w * projectionMatrix[1][1] * height / gl_Position.w, 1.5);
    }`,
  fragmentShader: `
    varying vec3 paint;
    void main() {
      vec2 aside = 2.0 * gl_PointCoord - 1.0;
      float squared = dot(aside, aside);
      if (squared > 1.0) discard;
      float facing = dot(vec3(aside, sqrt(1.0 - squared)), vec3(0.3, -0.6, 0.74));
      gl_FragColor = linearToOutputTexel(vec4(paint * (0.35 + 0.75 * max(facing, 0.0)), 1.0));
    }`,
};

// Each of the next two returns the object to draw, and show(count, balls, colours): x, y, z, radius and red, green, blue.
function grainBalls(actor, most) {
  const rings = most < 3000 ? 10 : 6;
  const mesh = new THREE.InstancedMesh(new THREE.SphereGeometry(1, 1.5 * rings, rings), materialOf(actor), most);
  mesh.setColorAt(0, new THREE.Color());
  const matrices = mesh.instanceMatrix.array;
  return [mesh, (count, balls, colours) => {
    for (let grain = 0, at = 0; grain < count; grain++, at += 16) {
      matrices[at] = matrices[at + 5] = matrices[at + 10] = balls[4 * grain + 3];
      for (let axis = 0; axis < 3; axis++) matrices[at + 12 + axis] = balls[4 * grain + axis];
      matrices[at + 15] = 1;
    }
    mesh.instanceColor.copyArray(colours);
    mesh.count = count;
    mesh.instanceMatrix.needsUpdate = mesh.instanceColor.needsUpdate = true;
  }];
}

function grainDiscs(actor, most) {
  const [ball, colour] = [4, 3].map((size) => new THREE.BufferAttribute(new Float32Array(size * most), size));
  // three.js counts the points of a geometry by its positions.
  const geometry = new THREE.BufferGeometry().setAttribute("position", ball);
  geometry.setAttribute("ball", ball).setAttribute("colour", colour);
  const uniforms = { height: { value: 1 } };
  const discs = new THREE.Points(geometry, new THREE.ShaderMaterial({ uniforms, ...DISC_SHADERS }));
  discs.onBeforeRender = (renderer) => (uniforms.height.value = renderer.domElement.height);
  return [discs, (count, balls, colours) => {
    ball.copyArray(balls).needsUpdate = colour.copyArray(colours).needsUpdate = true;
    geometry.setDrawRange(0, count);
  }];
}

// A grain is four 16-bit numbers: x, y, z, and the level of its speed above that of its radius's logarithm.
function buildGrains(actor) {
  const ramp = coloursOf(actor);
  const most = actor.frames.reduce((count, frame) => Math.max(count, frame.count), 1);
  const [object, show] = (most > MOST_BALLS ? grainDiscs : grainBalls)(actor, most);
  const [balls, colours] = [new Float32Array(4 * most), new Float32Array(3 * most)];
  return [[object], (frame) => {
    const { count, low, step } = actor.frames[frame];
    const rows = (actor.frames[frame].unpacked ??= unpack(actor.frames[frame].rows, Uint16Array));
    for (let grain = 0, at = 0; grain < count; grain++, at += 4) {
      for (let axis = 0; axis < 3; axis++) balls[at + axis] = low[axis] + step[axis] * rows[at + axis];
      balls[at + 3] = Math.exp(low[3] + step[3] * (rows[at + 3] & 255));
      ramp[rows[at + 3] >> 8].toArray(colours, 3 * grain);
    }
    show(count, balls, colours);
  }];
}
