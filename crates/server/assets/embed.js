import{U as c,j as a,k as b}from"./static/chunk-JWJZYX7R.js";export{a as CasementError,b as Client,c as prepare};
