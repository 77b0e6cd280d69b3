import{U as c,j as a,k as b}from"./static/chunk-7Q4AWNS3.js";export{a as CasementError,b as Client,c as prepare};
